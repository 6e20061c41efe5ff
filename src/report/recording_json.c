#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/sampling_caveats.h"
#include "report/sched/sched_report.h"
#include "report/view_json.h"

static void put_metrics(struct document *doc, const struct stack_set *stacks)
{
	json_begin_array(&doc->json, "metrics");
	for (uint32_t i = 0; i < doc->profile->metrics.count; i++) {
		const struct metric *metric = &doc->profile->metrics.items[i];
		if (metric_is_increase(doc->profile, (struct metric_id){i}))
			document_net_metric(doc, (struct metric_id){i}, stacks->sums[i].kept.value,
					    stacks->sums[i + 1].kept.value);
		json_begin_object(&doc->json, NULL);
		document_metric(doc, metric);
		document_value(doc, "total", metric, stacks->sums[i].kept.value);
		document_count(doc, "samples", stacks->sums[i].kept.samples);
		document_value(doc, "left_out", metric,
			       stacks->sums[i].recorded.value - stacks->sums[i].kept.value);
		document_value(doc, "cut", metric, stacks->sums[i].cut.value);
		document_value(doc, "unresolved", metric, stacks->sums[i].unresolved.value);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

/// Other tools give the numbers of samples as metrics, beside those that the same samples measure.
static bool counts_samples(const struct metric *metric)
{
	return text_ends_with(metric->name, "samples");
}

static void put_quality(struct document *doc, const struct stack_set *stacks)
{
	bool has_counts = false;
	VEC_FOREACH(metric, &doc->profile->metrics)
		has_counts |= profile_is_imported(doc->profile) && counts_samples(metric);
	struct metric_sums all = {0};
	for (size_t i = 0; i < doc->profile->metrics.count; i++) {
		if (has_counts && !counts_samples(&doc->profile->metrics.items[i]))
			continue;
		amount_add(&all.recorded, stacks->sums[i].recorded);
		amount_add(&all.cut, stacks->sums[i].cut);
		amount_add(&all.unresolved, stacks->sums[i].unresolved);
	}
	if (profile_find_fact(doc->profile, FACT_OF_RUN, 0, FACT_SAMPLE_COUNT))
		all.recorded.samples =
			profile_count(doc->profile, FACT_OF_RUN, 0, FACT_SAMPLE_COUNT);
	json_begin_object(&doc->json, "quality");
	document_count(doc, "samples", all.recorded.samples);
	document_count(doc, "lost",
		       profile_count(doc->profile, FACT_OF_RUN, 0, FACT_LOST_SAMPLES) +
			       sched_lost_records(doc->profile));
	document_count(doc, "cut_stacks", all.cut.samples);
	document_count(doc, "unresolved", all.unresolved.samples);
	for (size_t i = 0; i < CUT_CAUSE_COUNT; i++)
		document_run_count(doc, cut_causes[i].fact_name);
	const char *const names[] = {FACT_LOST_RECORDS, FACT_THROTTLES, FACT_DEEP_SAMPLES,
				     FACT_DEEP_STOPS};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		document_run_count(doc, names[i]);
	document_run_quality(doc);
	json_end_object(&doc->json);
}

static void put_record(struct document *doc)
{
	json_begin_object(&doc->json, "record");
	const char *const names[] = {FACT_SAMPLER, FACT_SAMPLER_NOTE, FACT_FREQUENCY_HZ,
				     FACT_USER_NS, FACT_SYSTEM_NS};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		document_run_fact(doc, names[i]);
	json_put_bool(&doc->json, FACT_KERNEL_SAMPLED,
		      profile_count(doc->profile, FACT_OF_RUN, 0, FACT_KERNEL_SAMPLED));
	json_end_object(&doc->json);
}

static void put_filter(struct document *doc, const struct stack_set *stacks,
		       struct metric_id metric)
{
	json_begin_object(&doc->json, "filter");
	document_strings(doc, "focus", &stacks->filter->focus);
	document_strings(doc, "ignore", &stacks->filter->ignore);
	document_strings(doc, "unmatched", &stacks->idle_patterns);
	document_count(doc, "doubtful_samples", stacks->sums[metric.index].doubtful_samples);
	json_end_object(&doc->json);
}

void report_recording_json(const struct views *views, const struct report_options *options,
			   FILE *out)
{
	const struct stack_set *stacks = views->stacks;
	struct document doc = {
		.json.out = out, .profile = &stacks->profile, .parallel = options->parallel};
	document_begin(&doc);
	put_metrics(&doc, stacks);
	put_quality(&doc, stacks);
	put_record(&doc);
	if (profile_is_sched(doc.profile))
		document_sched(&doc, stacks);
	if (stack_filter_is_set(stacks->filter))
		put_filter(&doc, stacks, options->metric);
	document_view_functions(&doc, views, options);
	document_view_threads(&doc, views, options);
	document_views(&doc, views, options);
	if (views->request.tree)
		document_view_tree(&doc, views, options);
	document_end(&doc);
}
