#include <math.h>

#include "report/diff.h"
#include "report/diff_conditions.h"
#include "report/sched/sched_diff.h"

#define KIND_DIFF "diff"

static const char *const side_keys[SIDE_COUNT] = {"old", "new"};

static void put_change(struct document *doc, const struct metric *metric,
		       const struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		document_value(doc, side_keys[side], metric, change->values[side]);
	int64_t difference = change_difference(change);
	document_difference(doc, "change", metric, change->values[SIDE_NEW],
			    change->values[SIDE_OLD]);
	json_put_number(&doc->json, "relative_change", change_ratio(change));
	json_put_bool(&doc->json, "within_noise", change_is_noise(change));
	if (change->margin == 0)
		return;
	json_begin_object(&doc->json, "change_estimate");
	json_put_integer(&doc->json, "value", difference);
	json_put_number(&doc->json, "low", floor((double)difference - change->margin));
	json_put_number(&doc->json, "high", ceil((double)difference + change->margin));
	json_end_object(&doc->json);
}

static void put_runs(struct document *doc, const struct comparison *comparison)
{
	json_begin_object(&doc->json, "runs");
	for (int side = 0; side < SIDE_COUNT; side++) {
		doc->profile = comparison->sides[side];
		json_begin_object(&doc->json, side_keys[side]);
		json_put_string(&doc->json, "kind", doc->profile->kind);
		document_run(doc);
		document_run_quality(doc);
		json_end_object(&doc->json);
	}
	json_end_object(&doc->json);
	doc->profile = &comparison->profile;
}

static void put_metrics(struct document *doc, const struct comparison *comparison)
{
	json_begin_array(&doc->json, "metrics");
	for (size_t i = 0; i < comparison->totals.count; i++) {
		json_begin_object(&doc->json, NULL);
		const struct metric *metric = &doc->profile->metrics.items[i];
		document_metric(doc, metric);
		document_value(doc, "total", metric, comparison->totals.items[i].values[SIDE_NEW]);
		put_change(doc, metric, &comparison->totals.items[i]);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_conditions(struct document *doc, const struct comparison *comparison)
{
	AUTO(diff_condition_list_release)
	diff_condition_list conditions = conditions_that_differ(comparison);
	json_begin_array(&doc->json, "differing_conditions");
	VEC_FOREACH(condition, &conditions) {
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", condition->label);
		for (int side = 0; side < SIDE_COUNT; side++)
			json_put_string(&doc->json, side_keys[side], condition->texts[side]);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_value(struct document *doc, const char *key, uint64_t value)
{
	json_begin_object(&doc->json, key);
	document_value(doc, doc->profile->metrics.items[0].name, doc->profile->metrics.items,
		       value);
	json_end_object(&doc->json);
}

static void put_calls(struct document *doc, const char *key, const struct compared_function *row,
		      enum side side)
{
	bool is_known =
		row->sides[side].has_calls || (row->sides[!side].has_calls && row->is_comparable);
	if (is_known && !row->is_pooled)
		document_count(doc, key, row->sides[side].calls);
	else
		json_put_null(&doc->json, key);
}

static void put_function(struct document *doc, const struct compared_function *row)
{
	json_begin_object(&doc->json, NULL);
	document_function(doc, row->id);
	put_change(doc, doc->profile->metrics.items, &row->self);
	json_put_bool(&doc->json, "comparable", row->is_comparable);
	put_calls(doc, "calls", row, SIDE_NEW);
	put_calls(doc, "old_calls", row, SIDE_OLD);
	put_value(doc, "self", row->sides[SIDE_NEW].self);
	put_value(doc, "total", row->sides[SIDE_NEW].total);
	put_value(doc, "old_total", row->sides[SIDE_OLD].total);
	json_end_object(&doc->json);
}

void diff_json(const struct comparison *comparison,
	       const struct stack_set *const stacks[SIDE_COUNT], const struct diff_gate *gate,
	       FILE *out)
{
	struct document doc = {.json.out = out};
	document_open(&doc, KIND_DIFF);
	put_runs(&doc, comparison);
	put_metrics(&doc, comparison);
	document_sched_diff(&doc, comparison);
	json_put_number(&doc.json, "fail_above", gate->is_set ? gate->limit : NAN);
	json_put_bool(&doc.json, "exceeded", diff_gate_is_exceeded(gate, comparison));
	put_conditions(&doc, comparison);
	AUTO(string_list_release) string_list warnings = diff_warnings(comparison);
	document_summed_quality(&doc, stacks, SIDE_COUNT, &warnings);
	json_begin_array(&doc.json, "functions");
	VEC_FOREACH(row, &comparison->functions)
		put_function(&doc, row);
	json_end_array(&doc.json);
	json_end_object(&doc.json);
}
