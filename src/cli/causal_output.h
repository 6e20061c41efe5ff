/// `hotseat report` for causal profiles.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "cli/profile_input.h"
#include "report/report.h"

/// Coz's profiles, which have been read, as runs. They are borrowed, and must not be released.
struct causal_runs causal_runs_of_coz(const struct profile_input *input);

/// These two return the exit status.
int causal_print_report(const string_list *paths, const struct report_options *options,
			bool as_json);
/// The report of Coz's profiles, which have been read.
int causal_print_coz_report(const struct profile_input *input, const struct report_options *options,
			    bool as_json);
