/// What the fuzz targets of other tools' formats share. Half of the inputs are files, and the other
/// half lists of changes to a valid one. Whatever can be read goes through the reports and exports.
#pragma once

#include <assert.h>

#include "analysis/cost_set.h"
#include "analysis/cost_stacks.h"
#include "analysis/cost_views.h"
#include "formats/callgrind.h"
#include "formats/folded.h"
#include "formats/import/import.h"
#include "formats/pprof.h"
#include "mutation.h"
#include "profile/merge.h"
#include "report/causal/causal_report.h"
#include "report/csv.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void make_file(struct cursor valid, struct cursor data, struct buffer *out)
{
	uint8_t mode;
	if (!cursor_u8(&data, &mode) || mode % 2 == 0) {
		buffer_append(out, valid.bytes, valid.size);
		apply_changes(out, data);
	} else {
		buffer_append(out, data.bytes + 1, data.size - 1);
	}
}

static inline void show_views(struct stack_set *stacks, struct cost_set *costs, FILE *sink)
{
	const struct profile *profile = &stacks->profile;
	const struct metric_id metric = {0};
	const struct view_request all = {true, true, true, true, "*", "*", NULL, NULL};
	struct report_options options = {0};
	AUTO(buffer_release) struct buffer text = {0};
	AUTO(views_release) struct views views = {0};
	AUTO(error_release)
	struct error *err = profile_is_count(profile)
				    ? views_compute_costs(stacks, costs, &all, &views)
				    : views_compute(stacks, &all, &views);
	if (!err) {
		(views.costs ? report_count_text : report_recording_text)(&views, &options, &text);
		options.is_net = metric_is_increase(profile, metric);
		(views.costs ? report_count_json : report_recording_json)(&views, &options, sink);
	}
	assert(!strchr(buffer_text(&text), '\033'));

	folded_write(profile, &stacks->weights, metric, options.is_net, sink);
	pprof_write(&(struct pprof_request){profile, &stacks->weights, metric, true}, sink);
	csv_write_functions(&(struct profile_sums){profile, &stacks->weights, NULL, costs}, metric,
			    sink);
	AUTO(vec_release) cost_list list = cost_set_list(costs);
	if (profile_is_count(profile))
		callgrind_write(profile, &list, sink);
}

static inline void show_curves(const struct stack_set *stacks, FILE *sink)
{
	const struct causal_runs runs = {stacks->profile, stacks->weights};
	AUTO(buffer_release) struct buffer text = {0};
	report_causal_text(&runs, &(struct report_options){0}, &text);
	assert(!strchr(buffer_text(&text), '\033'));
	report_causal_json(&runs, sink);
}

/// For a format with weights, costs or experiments.
static inline void fuzz_format(const struct import_format *format, struct cursor valid,
			       struct cursor data)
{
	static FILE *sink;
	if (!sink)
		sink = fopen("/dev/null", "we");
	AUTO(buffer_release) struct buffer file = {0};
	make_file(valid, data, &file);
	if (file.size > 0)
		format->recognise(cursor_over(file.bytes, file.size));
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err = import_run(format, input_over(file.bytes, file.size), "fuzz", &reader);
	// The file that the changes are made to must be worth changing.
	assert(!err || data.size > 0);
	if (err)
		return;

	AUTO(stack_set_release) struct stack_set stacks = {0};
	AUTO(cost_set_release) struct cost_set costs = {.by_thread = true};
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &stacks.profile,
				      .part = profile_reader_profile(reader)};
	for (struct profile_records records; profile_reader_next_records(reader, &records);) {
		if (records.weights) {
			profile_merge_weights(&merge, records.weights);
			stack_set_add(&stacks, records.weights);
		} else {
			profile_merge_costs(&merge, records.costs);
			cost_set_add(&costs, &stacks.profile, records.costs);
		}
	}
	profile_merge_finish(&merge);
	cost_set_settle(&costs, &stacks.profile);
	if (profile_is_count(&stacks.profile))
		stack_set_add_estimated_paths(&stacks, &costs.functions);
	const struct stack_filter filter = {0};
	stack_set_settle(&stacks, &filter);
	show_views(&stacks, &costs, sink);
	if (profile_is_coz(&stacks.profile))
		show_curves(&stacks, sink);
}
