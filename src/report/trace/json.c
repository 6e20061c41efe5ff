#include <math.h>

#include "profile/facts.h"
#include "report/document.h"
#include "report/trace/counters.h"
#include "report/trace/coverage.h"
#include "report/trace/openmp.h"
#include "report/trace/regions.h"
#include "report/trace/verdict.h"
#include "report/view_json.h"

/// Writes an object with a value for each metric.
static void put_time(struct document *doc, const char *key, uint64_t time_ns)
{
	json_begin_object(&doc->json, key);
	document_count(doc, METRIC_WALL_TIME, time_ns);
	json_end_object(&doc->json);
}

static bool has_sampler(const struct document *doc)
{
	return profile_text(doc->profile, FACT_OF_RUN, 0, FACT_SAMPLER) != NULL;
}

static void put_metrics(struct document *doc)
{
	json_begin_array(&doc->json, "metrics");
	json_begin_object(&doc->json, NULL);
	json_put_string(&doc->json, "name", METRIC_WALL_TIME);
	json_put_string(&doc->json, "unit", "ns");
	json_put_string(&doc->json, "basis", "exact");
	document_count(doc, "total", doc->summary->traced_ns);
	json_end_object(&doc->json);
	if (has_sampler(doc)) {
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", METRIC_CPU_TIME);
		json_put_string(&doc->json, "unit", UNIT_NS);
		json_put_string(&doc->json, "basis", "sampled");
		document_count(doc, "total", doc->summary->cpu_ns);
		json_end_object(&doc->json);
	}
	document_counter_metrics(doc);
	json_end_array(&doc->json);
}

static void put_quality(struct document *doc)
{
	const struct summary *summary = doc->summary;
	size_t unreliable_threads = 0;
	for (uint32_t i = 0; i < doc->profile->threads.count; i++)
		unreliable_threads +=
			profile_text(doc->profile, FACT_OF_THREAD, i, FACT_UNRELIABLE) != NULL;

	json_begin_object(&doc->json, "quality");
	document_count(doc, "samples", summary->samples);
	document_count(doc, "cut_stacks", summary->cut_samples);
	document_count(doc, "unresolved", summary->unresolved_samples);
	document_run_count(doc, FACT_LOST_SAMPLES);
	document_run_count(doc, FACT_THROTTLES);
	document_count(doc, "lost", profile_count(doc->profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS));
	document_run_count(doc, FACT_UNMATCHED_RETURNS);
	document_run_count(doc, FACT_UNTRACED_EXECS);
	document_count(doc, "untimed_calls", summary->untimed_calls);
	document_count(doc, "unwound_calls", summary->unwound_calls);
	document_count(doc, "abandoned_calls", summary->abandoned_calls);
	document_count(doc, "open_calls", summary->open_calls);
	document_count(doc, "unreliable_threads", unreliable_threads);
	if (summary->has_tree)
		document_count(doc, "tree_cut_calls", summary->tree_cut_calls);
	document_missing_counters(doc);
	document_run_quality(doc);
	json_end_object(&doc->json);
}

static void put_agreement(struct document *doc)
{
	struct agreement agreement = trace_agreement(doc->profile, doc->summary);
	if (agreement.top == 0) {
		json_put_null(&doc->json, "agreement");
		return;
	}
	json_begin_object(&doc->json, "agreement");
	document_count(doc, "top", agreement.top);
	document_count(doc, "shared", agreement.shared);
	json_put_number(&doc->json, "covered", agreement.covered_share);
	json_end_object(&doc->json);
}

static void put_trace(struct document *doc, const report_row_list *rows)
{
	struct trace_counts counts = trace_counts(rows);
	json_begin_object(&doc->json, "trace");
	document_count(doc, "requested", counts.requested);
	document_count(doc, "patched", counts.patched);
	document_count(doc, "hit", counts.hit);
	struct overhead overhead = trace_overhead(doc->profile, doc->summary);
	json_put_number(&doc->json, "overhead", overhead.all);
	json_begin_object(&doc->json, "overhead_parts");
	json_put_number(&doc->json, "calls", overhead.calls);
	json_put_number(&doc->json, "samples", overhead.samples);
	json_put_number(&doc->json, "hotseat", overhead.tool);
	json_end_object(&doc->json);
	document_run_fact(doc, FACT_BUDGET);
	document_run_count(doc, FACT_PREPARE_NS);
	document_run_count(doc, FACT_HOOK_CPU_NS);
	json_put_string(&doc->json, "overhead_basis", "estimated");
	document_count(doc, "calls", summary_calls(doc->summary));
	document_run_fact(doc, FACT_SELECTION);
	document_run_fact(doc, FACT_CALL_COST_NS);
	document_run_count(doc, FACT_SETUP_NS);
	document_run_count(doc, FACT_STALL_NS);
	document_count(doc, "own_ns", doc->summary->own_ns);
	put_agreement(doc);
	document_coverage(doc, rows);
	json_end_object(&doc->json);
}

/// Counters are summed over all threads only.
static void put_self_or_total(struct document *doc, const struct call_stats *stats, bool is_total,
			      bool is_of_all_threads)
{
	json_begin_object(&doc->json, is_total ? "total" : "self");
	document_count(doc, METRIC_WALL_TIME, is_total ? stats->total_ns : stats->self_ns);
	if (is_of_all_threads && has_sampler(doc))
		document_count(doc, METRIC_CPU_TIME,
			       is_total ? stats->cpu_total_ns : stats->cpu_self_ns);
	if (is_of_all_threads)
		document_counter_values(doc, stats->function, is_total);
	json_end_object(&doc->json);
}

static void put_stats(struct document *doc, const struct report_row *row, bool is_of_all_threads)
{
	const struct call_stats *stats = &row->stats;
	if (row->patched)
		document_count(doc, "calls", call_stats_calls(stats));
	else
		json_put_null(&doc->json, "calls");
	put_self_or_total(doc, stats, false, is_of_all_threads);
	put_self_or_total(doc, stats, true, is_of_all_threads);
	if (stats->timed_calls) {
		put_time(doc, "mean", (uint64_t)round(call_stats_mean_ns(stats)));
		put_time(doc, "worst", stats->worst_ns);
	} else {
		json_put_null(&doc->json, "mean");
		json_put_null(&doc->json, "worst");
	}
}

static void put_function(struct document *doc, const struct report_row *row)
{
	json_begin_object(&doc->json, NULL);
	document_function(doc, row->stats.function);
	put_stats(doc, row, true);
	document_count(doc, "untimed_calls", row->stats.untimed_calls);
	document_count(doc, "merged_calls", row->stats.merged_calls);
	document_row_coverage(doc, row);
	json_put_bool(&doc->json, "calls_complete", trace_calls_complete(doc->profile, row));
	json_put_bool(&doc->json, "distorted", trace_distorts(doc->profile, row));
	json_put_number(&doc->json, "predicted_share",
			row->has_prediction ? row->predicted_share : NAN);
	json_put_string(&doc->json, "region", row->region);
	document_region_caveats(doc, row->stats.function);
	json_put_string(&doc->json, "skipped", row->skipped);
	json_end_object(&doc->json);
}

static void put_thread(struct document *doc, struct thread_id id, enum report_order order)
{
	const struct thread_summary *sums = &doc->summary->threads.items[id.index];
	json_begin_object(&doc->json, NULL);
	document_thread(doc, id);
	document_count(doc, "calls", sums->calls);
	put_time(doc, "total", sums->traced_ns);
	json_put_string(&doc->json, "unreliable",
			profile_text(doc->profile, FACT_OF_THREAD, id.index, FACT_UNRELIABLE));

	AUTO(vec_release) report_row_list rows = report_rows(doc->profile, &sums->functions, order);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		document_reference(doc, row->stats.function);
		put_stats(doc, row, false);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_tree(struct document *doc)
{
	json_begin_array(&doc->json, "tree");
	VEC_FOREACH(node, &doc->summary->tree) {
		json_begin_object(&doc->json, NULL);
		document_reference(doc, node->function);
		json_put_number(&doc->json, "parent",
				node->parent == NO_INDEX ? NAN : (double)node->parent);
		document_count(doc, "depth", node->depth);
		document_count(doc, "calls", node->calls);
		put_time(doc, "self", node->self_ns);
		put_time(doc, "total", node->total_ns);
		document_count(doc, "cut_calls", node->cut_calls);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

void report_json(const struct profile *profile, const struct summary *summary,
		 const struct report_options *options, FILE *out)
{
	enum report_order order = options->order;
	struct document doc = {.json.out = out,
			       .profile = profile,
			       .summary = summary,
			       .parallel = options->parallel};
	AUTO(vec_release) report_row_list rows = report_rows(profile, &summary->functions, order);

	document_begin(&doc);
	put_metrics(&doc);
	put_quality(&doc);
	put_trace(&doc, &rows);

	json_begin_array(&doc.json, "functions");
	VEC_FOREACH(row, &rows)
		put_function(&doc, row);
	json_end_array(&doc.json);

	json_begin_array(&doc.json, "threads");
	for (uint32_t i = 0; i < profile->threads.count; i++)
		put_thread(&doc, (struct thread_id){i}, order);
	json_end_array(&doc.json);

	document_openmp(&doc);
	if (options->tree)
		put_tree(&doc);
	if (options->views)
		document_views(&doc, options->views, options);
	document_end(&doc);
}
