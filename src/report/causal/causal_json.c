#include "base/file.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_causes.h"
#include "report/causal/causal_report.h"
#include "report/causal/causal_words.h"
#include "report/document.h"
#include "report/view_rows.h"

struct function_row {
	struct function_id function;
	uint64_t cpu_ns;
	uint64_t blocked_ns;
};

static uint64_t run_count(const struct document *doc, const char *fact_name)
{
	return profile_count(doc->profile, FACT_OF_RUN, 0, fact_name);
}

static void put_metric(struct document *doc, const char *name, uint64_t total)
{
	json_begin_object(&doc->json, NULL);
	document_metric(doc, &(struct metric){name, UNIT_NS, BASIS_SAMPLED});
	document_count(doc, "total", total);
	json_end_object(&doc->json);
}

static int compare_busiest_first(const void *left_item, const void *right_item)
{
	const struct function_row *left = left_item;
	const struct function_row *right = right_item;
	int order = COMPARE(right->cpu_ns, left->cpu_ns);
	return order ? order : COMPARE(left->function.index, right->function.index);
}

/// Writes `metrics` too.
static void put_functions(struct document *doc, const line_samples_list *busy,
			  const line_samples_list *blocked)
{
	const struct profile *profile = doc->profile;
	AUTO(vec_release) VEC(struct function_row) rows = {0};
	VEC_RESERVE(&rows, profile->functions.count);
	for (uint32_t i = 0; i < profile->functions.count; i++)
		VEC_PUSH(&rows, (struct function_row){.function = {i}});
	struct function_row all = {0};
	VEC_FOREACH(line, busy) {
		rows.items[profile->frames.items[line->line.index].function.index].cpu_ns +=
			line->time_ns;
		all.cpu_ns += line->time_ns;
	}
	VEC_FOREACH(line, blocked) {
		rows.items[profile->frames.items[line->line.index].function.index].blocked_ns +=
			line->time_ns;
		all.blocked_ns += line->time_ns;
	}
	VEC_SORT(&rows, compare_busiest_first);

	json_begin_array(&doc->json, "metrics");
	put_metric(doc, METRIC_CPU_TIME, all.cpu_ns);
	put_metric(doc, METRIC_OFF_CPU_TIME, all.blocked_ns);
	json_end_array(&doc->json);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		document_function(doc, row->function);
		json_put_null(&doc->json, "calls");
		json_begin_object(&doc->json, "self");
		document_count(doc, METRIC_CPU_TIME, row->cpu_ns);
		document_count(doc, METRIC_OFF_CPU_TIME, row->blocked_ns);
		json_end_object(&doc->json);
		json_begin_object(&doc->json, "total");
		json_put_null(&doc->json, METRIC_CPU_TIME);
		json_put_null(&doc->json, METRIC_OFF_CPU_TIME);
		json_end_object(&doc->json);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

/// Coz knows only lines, so those stand in for functions.
static void put_coz_functions(struct document *doc, const weight_list *weights)
{
	const struct profile *profile = doc->profile;
	AUTO(usage_table_release) struct usage_table table = usage_by_function(profile, weights);
	json_begin_array(&doc->json, "metrics");
	for (struct metric_id metric = {0}; metric.index < profile->metrics.count; metric.index++) {
		uint64_t total = 0;
		for (size_t row = 0; row < table.keys.count; row++)
			total += usage_at(&table, row, metric)->self.value;
		json_begin_object(&doc->json, NULL);
		document_metric(doc, &profile->metrics.items[metric.index]);
		document_count(doc, "total", total);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);

	AUTO(vec_release)
	view_row_list rows =
		view_rows(profile, &table, KEYS_FUNCTIONS, (struct metric_id){0}, ORDER_SELF);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		document_function(doc, row->function);
		json_put_null(&doc->json, "calls");
		document_by_metric(doc, "self", &row->usages->self.value, sizeof(*row->usages));
		document_by_metric(doc, "total", &row->usages->total.value, sizeof(*row->usages));
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_quality(struct document *doc, const struct causal_runs *runs,
			const struct curves *curves)
{
	json_begin_object(&doc->json, "quality");
	document_count(doc, "samples",
		       run_count(doc, FACT_SAMPLES_IN_SCOPE) +
			       run_count(doc, FACT_SAMPLES_OUT_OF_SCOPE) +
			       run_count(doc, FACT_SAMPLES_UNRESOLVED) +
			       run_count(doc, FACT_SAMPLES_IN_KERNEL));
	document_count(doc, "lost", run_count(doc, FACT_LOST_VISITS));
	document_count(doc, "cut_stacks", run_count(doc, FACT_SAMPLES_UNRESOLVED));
	document_count(doc, "unresolved", run_count(doc, FACT_SAMPLES_UNRESOLVED));
	const char *const names[] = {FACT_SAMPLES_IN_SCOPE,  FACT_SAMPLES_OUT_OF_SCOPE,
				     FACT_SAMPLES_IN_KERNEL, FACT_LINES_IN_SCOPE,
				     FACT_RUN_COUNT,	     FACT_THREAD_STARTS,
				     FACT_WATCHED_NS,	     FACT_CPU_NS,
				     FACT_UNSLOWED_NS};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		document_run_count(doc, names[i]);
	document_count(doc, "untried_lines", curves->untried_lines);
	document_count(doc, "experiments", causal_runs_count_experiments(runs));
	json_put_bool(&doc->json, FACT_SETTLED, run_count(doc, FACT_SETTLED));

	AUTO(empty_cause_release) struct empty_cause cause = empty_cause_find(doc->profile, curves);
	json_put_string(&doc->json, "empty", cause.name);
	json_put_string(&doc->json, "empty_reason", cause.name ? cause.explanation->message : NULL);
	document_run_quality(doc);
	json_end_object(&doc->json);
}

static void put_withheld(struct document *doc, enum withheld withheld)
{
	json_put_string(&doc->json, "withheld", withheld_name(withheld));
	json_put_string(&doc->json, "withheld_reason", withheld_explanation(withheld));
}

static void put_line(struct document *doc, struct frame_id line, bool is_function)
{
	const struct frame *frame = &doc->profile->frames.items[line.index];
	struct function function =
		subject_function(doc->profile, (struct curve_subject){.line = line});
	document_place(doc, is_function ? function.file : frame->file,
		       is_function ? function.line : frame->line);
	json_put_string(&doc->json, "function", function.name);
	json_put_string(&doc->json, "module",
			path_base_name(doc->profile->modules.items[function.module.index].path));
}

static void put_lines(struct document *doc, const char *key, const line_samples_list *lines)
{
	json_begin_array(&doc->json, key);
	VEC_FOREACH(line, lines) {
		json_begin_object(&doc->json, NULL);
		put_line(doc, line->line, false);
		document_count(doc, "time_ns", line->time_ns);
		document_count(doc, "samples", line->samples);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_points(struct document *doc, const struct causal_runs *runs,
		       const struct curves *curves)
{
	json_begin_array(&doc->json, "points");
	for (size_t i = 0; i < curves->points.count; i++) {
		const struct progress_point *point = &doc->profile->experiments.points.items[i];
		const struct point_result *result = &curves->points.items[i];
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", point->name);
		json_put_string(&doc->json, "kind", point_kind_name(point->kind));
		document_count(doc, "visits", result->visits);
		json_put_estimate(&doc->json, "cost_ns", result->cost_ns);
		json_put_estimate(&doc->json, "self_check", result->self_check);
		document_count(doc, "settling_ns", result->settling_ns);
		document_count(doc, "windows", result->windows);
		json_put_bool(&doc->json, "by_work", result->goes_by_work);
		json_put_bool(&doc->json, "batches", result->has_batches);
		put_withheld(doc, result->withheld);
		if (point->kind == POINT_LATENCY) {
			document_count(doc, "arrivals", result->arrivals);
			AUTO(vec_release)
			line_samples_list lines = causal_runs_blocked_lines(runs, point->name);
			put_lines(doc, "blocked", &lines);
		}
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_curve(struct document *doc, const struct curve *curve)
{
	const struct progress_point *point =
		&doc->profile->experiments.points.items[curve->point.index];
	json_begin_object(&doc->json, NULL);
	put_line(doc, curve->subject.line, curve->subject.is_function);
	json_put_string(&doc->json, "point", point->name);
	json_put_string(&doc->json, "point_kind", point_kind_name(point->kind));
	document_count(doc, "samples", curve->samples);
	json_put_number(&doc->json, "cpu_share", curve->cpu_share);
	json_put_string(&doc->json, "verdict", verdict_name(curve->verdict));
	put_withheld(doc, curve->withheld);
	json_put_bool(&doc->json, "outruns_other_work", curve->outruns_other_work);
	json_begin_array(&doc->json, "curve");
	VEC_FOREACH(step, &curve->steps) {
		json_begin_object(&doc->json, NULL);
		json_put_number(&doc->json, "speedup", step->speedup);
		json_put_estimate(&doc->json, "gain", step->gain);
		document_count(doc, "rounds", step->rounds);
		json_put_bool(&doc->json, "screened", step->is_screened);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

void report_causal_json(const struct causal_runs *runs, FILE *out)
{
	struct document doc = {.json.out = out, .profile = &runs->profile};
	AUTO(curves_release) struct curves curves = curves_compute(doc.profile);
	AUTO(vec_release) line_samples_list blocked = causal_runs_blocked_lines(runs, NULL);
	AUTO(vec_release) line_samples_list busy = causal_runs_busy_lines(runs);
	document_begin(&doc);
	if (profile_is_coz(doc.profile))
		put_coz_functions(&doc, &runs->blocked);
	else
		put_functions(&doc, &busy, &blocked);
	put_quality(&doc, runs, &curves);
	put_points(&doc, runs, &curves);
	json_begin_array(&doc.json, "causal");
	VEC_FOREACH(curve, &curves.lines)
		put_curve(&doc, curve);
	json_end_array(&doc.json);
	json_begin_array(&doc.json, "causal_functions");
	VEC_FOREACH(curve, &curves.functions)
		put_curve(&doc, curve);
	json_end_array(&doc.json);
	put_lines(&doc, "busy", &busy);
	put_lines(&doc, "blocked", &blocked);
	document_no_threads(&doc);
	json_end_object(&doc.json);
}
