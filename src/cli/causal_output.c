#include "cli/causal_output.h"

#include <unistd.h>

#include "cli/gap_output.h"
#include "cli/message.h"
#include "report/causal/causal_report.h"

static int print_runs(const struct causal_runs *runs, const struct report_options *options,
		      bool as_json)
{
	if (as_json || !isatty(STDOUT_FILENO))
		gap_warn_if_cut(&runs->profile);
	AUTO(buffer_release) struct buffer text = {0};
	if (as_json)
		report_causal_json(runs, stdout);
	else
		report_causal_text(runs, options, &text);
	fputs(buffer_text(&text), stdout);
	return message_finish_output();
}

struct causal_runs causal_runs_of_coz(const struct profile_input *input)
{
	return (struct causal_runs){input->stacks.profile, input->stacks.weights};
}

int causal_print_coz_report(const struct profile_input *input, const struct report_options *options,
			    bool as_json)
{
	struct causal_runs runs = causal_runs_of_coz(input);
	return print_runs(&runs, options, as_json);
}

int causal_print_report(const string_list *paths, const struct report_options *options,
			bool as_json)
{
	AUTO(causal_runs_release) struct causal_runs runs = {0};
	VEC_FOREACH(path, paths) {
		struct error *err = causal_runs_add_file(&runs, *path);
		if (err)
			return message_fail(STATUS_FAILED, err);
	}
	return print_runs(&runs, options, as_json);
}
