#include "cli/export_csv.h"

#include "analysis/causal/causal_runs.h"
#include "base/text.h"
#include "cli/gap_output.h"
#include "cli/message.h"
#include "profile/causal_facts.h"
#include "profile/imported.h"
#include "report/csv.h"

static void tell_changes(struct csv_counts counts)
{
	export_warn_of_count(counts.changed_cells, "cell",
			     "changed: control bytes are spelled out, and a ' comes before what a "
			     "spreadsheet would take for a formula");
}

static int export_curves(const struct export_request *request, const struct profile *profile)
{
	if (request->metric || stack_filter_is_set(&request->filter))
		return message_fail(STATUS_USAGE,
				    error_hint(error_new("--format csv writes every curve"),
					       "leave out --metric, --focus and --ignore"));
	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	struct error *err = export_begin_stream(request, &(struct profile_input){0}, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	AUTO(curves_release) struct curves curves = curves_compute(profile);
	struct csv_counts counts = csv_write_curves(profile, &curves, out);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (export_goes_to_file(request))
		message_note(
			"wrote %s point%s of curves to %s; samples and time blocked stay in the profile",
			text_count(counts.rows).text, text_plural(counts.rows), request->output);
	uint64_t withheld = 0;
	VEC_FOREACH(curve, &curves.lines)
		withheld += curve->steps.count == 0;
	export_warn_of_count(withheld, "curve", "withheld, and left out");
	if (counts.rows == 0)
		message_warn(
			error_hint(error_new("there are no curves"), "`hotseat report` says why"));
	tell_changes(counts);
	gap_warn_of_all(profile);
	return STATUS_OK;
}

static struct error *check_filter(const struct export_request *request,
				  const struct profile_input *input)
{
	if (!stack_filter_is_set(&request->filter) ||
	    (!input->analysis && !profile_is_count(&input->stacks.profile)))
		return NULL;
	return error_hint(error_new("the table of a %s cannot be filtered by stack",
				    profile_noun(&input->stacks.profile)),
			  "leave out --focus and --ignore, or choose --format folded");
}

static int export_functions(const struct export_request *request, struct profile_input *input)
{
	struct metric_id metric;
	struct error *err = stack_set_find_metric(&input->stacks, request->metric, &metric);
	if (!err)
		err = check_filter(request, input);
	if (err)
		return profile_input_fail(input, err);
	profile_input_tell_of_others(input, request->input);
	if (input->analysis)
		stack_set_settle(&input->stacks, &request->filter);
	else
		profile_input_finish(input, &metric, &request->filter);

	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	err = export_begin_stream(request, input, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	const struct profile_sums sums = {&input->stacks.profile, &input->stacks.weights,
					  input->analysis ? &input->summary : NULL, &input->costs};
	struct csv_counts counts = csv_write_functions(&sums, metric, out);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (export_goes_to_file(request))
		message_note(
			"wrote %s function%s to %s; callers, threads and source lines stay in the profile",
			text_count(counts.rows).text, text_plural(counts.rows), request->output);
	tell_changes(counts);
	if (input->analysis)
		export_tell_trace_losses(input, sums.profile, input->summary.open_calls);
	else
		export_tell_stack_losses(input, metric);
	return STATUS_OK;
}

int export_csv(const struct export_request *request)
{
	if (causal_runs_are_in(request->input)) {
		AUTO(causal_runs_release) struct causal_runs runs = {0};
		struct error *err = causal_runs_add_file(&runs, request->input);
		return err ? message_fail(STATUS_FAILED, err)
			   : export_curves(request, &runs.profile);
	}
	AUTO(profile_input_release) struct profile_input input = {0};
	struct error *err = profile_input_read(&input, &request->input, 1);
	if (err)
		return message_fail(STATUS_FAILED, err);
	// A metric of Coz's asks for its table of lines.
	return profile_is_coz(&input.stacks.profile) && !request->metric
		       ? export_curves(request, &input.stacks.profile)
		       : export_functions(request, &input);
}
