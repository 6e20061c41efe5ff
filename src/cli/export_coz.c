#include "cli/export_coz.h"

#include "base/text.h"
#include "cli/causal_output.h"
#include "cli/gap_output.h"
#include "cli/message.h"
#include "formats/coz.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_causes.h"
#include "report/causal/causal_report.h"

struct coz_counts {
	size_t written;
	size_t withheld;
	size_t interpolated;
};

/// The caller frees it.
static char *coz_subject(const struct profile *profile, struct curve_subject subject)
{
	const struct frame *frame = &profile->frames.items[subject.line.index];
	if (subject.is_function || frame->line == 0)
		return string_copy(profile->functions.items[frame->function.index].name);
	return string_format("%s:%u", frame->file, frame->line);
}

static void write_curve(const struct profile *profile, const struct curves *curves,
			const struct curve *curve, struct coz_counts *counts, FILE *out)
{
	AUTO(vec_release) VEC(struct coz_step) steps = {0};
	VEC_FOREACH(step, &curve->steps)
		if (step->speedup > 0 && isfinite(step->gain.value))
			VEC_PUSH(&steps, (struct coz_step){(int)lround(100 * step->speedup),
							   step->gain.value});
	double cost_ns = curves->points.items[curve->point.index].cost_ns.value;
	if (steps.count == 0 || !isfinite(cost_ns)) {
		counts->withheld++;
		return;
	}
	AUTO(memory_release) char *subject = coz_subject(profile, curve->subject);
	counts->written++;
	counts->interpolated += coz_write_curve(
		&(struct coz_curve){subject, curve->samples,
				    &profile->experiments.points.items[curve->point.index], cost_ns,
				    steps.items, steps.count},
		out);
}

static void write_samples(const struct causal_runs *runs, FILE *out)
{
	coz_write_end(profile_count(&runs->profile, FACT_OF_RUN, 0, FACT_ELAPSED_NS), out);
	AUTO(vec_release) line_samples_list lines = causal_runs_busy_lines(runs);
	VEC_FOREACH(line, &lines) {
		AUTO(memory_release)
		char *subject =
			coz_subject(&runs->profile, (struct curve_subject){.line = line->line});
		coz_write_samples(subject, line->samples, out);
	}
}

static struct coz_counts write_coz(const struct causal_runs *runs, const struct curves *curves,
				   FILE *out)
{
	const struct profile *profile = &runs->profile;
	struct coz_counts counts = {0};
	coz_write_start(out);
	VEC_FOREACH(curve, &curves->lines)
		write_curve(profile, curves, curve, &counts, out);
	write_samples(runs, out);
	return counts;
}

/// Coz's experiments are written as they are, in the format that every version of its viewer reads.
static int export_other_input(const struct export_request *request)
{
	AUTO(profile_input_release) struct profile_input input = {0};
	AUTO(draft_file_release) struct draft_file file = {0};
	const struct profile *profile = &input.stacks.profile;
	FILE *out;
	struct error *err = profile_input_read(&input, &request->input, 1);
	if (!err && !profile_is_coz(profile))
		err = error_hint(error_new("%s is a %s, and has no experiments", request->input,
					   profile_noun(profile)),
				 "name a profile from `hotseat causal` or from Coz");
	if (!err)
		err = export_begin_stream(request, &input, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	struct causal_runs runs = causal_runs_of_coz(&input);
	coz_write_start(out);
	size_t count = coz_write_experiments(profile, out);
	write_samples(&runs, out);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (export_goes_to_file(request))
		message_note(
			"wrote %s experiment%s to %s, as one run; the samples of each experiment are left out",
			text_count(count).text, text_plural(count), request->output);
	export_warn_of_count(profile->experiments.windows.count - count, "experiment",
			     "without a progress point or a duration left out");
	gap_warn_of_all(profile);
	return STATUS_OK;
}

int export_coz(const struct export_request *request)
{
	if (!causal_runs_are_in(request->input))
		return export_other_input(request);
	AUTO(causal_runs_release) struct causal_runs runs = {0};
	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	struct error *err = causal_runs_add_file(&runs, request->input);
	if (!err)
		err = export_begin_stream(request, &(struct profile_input){0}, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	AUTO(curves_release) struct curves curves = curves_compute(&runs.profile);
	struct coz_counts counts = write_coz(&runs, &curves, out);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;

	if (export_goes_to_file(request))
		message_note(
			"wrote %s curve%s to %s, with %s points interpolated between the "
			"measured ones; intervals, functions and time blocked stay in the profile",
			text_count(counts.written).text, text_plural(counts.written),
			request->output, text_count(counts.interpolated).text);
	gap_warn_if_cut(&runs.profile);
	export_warn_of_count(counts.withheld, "curve", "withheld, and left out");
	AUTO(empty_cause_release)
	struct empty_cause cause = empty_cause_find(&runs.profile, &curves);
	if (cause.name)
		message_warn(error_wrap(TAKE(cause.explanation), "there are no curves"));
	return STATUS_OK;
}
