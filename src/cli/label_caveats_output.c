#include "cli/label_caveats_output.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/message.h"
#include "report/layout.h"

/// Less of a run's time than this is not worth a warning.
#define NOTABLE_SHARE 0.01

void label_caveats_print(struct label_caveats caveats)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (caveats.outside_share >= NOTABLE_SHARE)
		layout_paragraph(
			&text,
			"Left out: %.0f%% of the time is in other programs, or in libraries "
			"with nothing of this one on the stack.",
			100 * caveats.outside_share);
	if (caveats.other_build)
		layout_paragraph(
			&text,
			"%s is not the build that was measured, so its functions are matched "
			"by name alone.",
			caveats.other_build);
	if (labels_are_sparse(caveats))
		layout_paragraph(&text,
				 "These scores rest on only %s sample%s; measure a longer run.",
				 text_count(caveats.samples).text, text_plural(caveats.samples));
	if (caveats.lacks_calls)
		layout_paragraph(
			&text,
			"Calls are scored only where all were counted, which as a rule leaves "
			"out the most called functions. `hotseat trace --fixed` counts those too.");
	if (caveats.from_trace)
		layout_paragraph(
			&text,
			"A trace without samples measures only the functions that it traced, "
			"each with its untraced callees, so it favours the ranking that chose "
			"them. For a fair score, use `hotseat record`.");
	if (caveats.has_gaps)
		layout_paragraph(&text, "A profile is cut short or lacks some of the time; "
					"`hotseat report` says why.");
	fputs(buffer_text(&text), stdout);
}

static void warn_of_caveats(const char *name, struct label_caveats caveats)
{
	if (caveats.outside_share >= NOTABLE_SHARE)
		message_warn(
			error_new("%s: %.0f%% of the time is outside the program, and is left out",
				  name, 100 * caveats.outside_share));
	if (caveats.other_build)
		message_warn(error_new("%s is of another build than %s, and is matched by names",
				       name, caveats.other_build));
	if (labels_are_sparse(caveats))
		message_warn(error_hint(error_new("%s has only %s sample%s", name,
						  text_count(caveats.samples).text,
						  text_plural(caveats.samples)),
					"measure a longer run"));
	if (caveats.has_gaps)
		message_warn(
			error_new("%s: the profile is cut short or lacks some of the time", name));
	if (caveats.from_trace)
		message_warn(error_hint(error_new("%s: a trace without samples knows only the "
						  "functions that it traced",
						  name),
					"`hotseat record` measures them all"));
}

void label_caveats_warn(const char *name, const struct subject *subject)
{
	double share = subject->unmatched_time / subject->total_time;
	if (share >= NOTABLE_SHARE)
		message_warn(
			error_new("%s: %.0f%% of the time is under names that the program does "
				  "not have, and is left out",
				  name, 100 * share));
	size_t stale = subject->counts.stale_count;
	if (stale > 0)
		message_warn(
			error_new("%s: the block counts of %zu function%s are for other IR, and "
				  "are left out",
				  name, stale, text_plural(stale)));
	warn_of_caveats(name, subject->caveats);
}
