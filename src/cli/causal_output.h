/// `report` and `export` for the profiles of `hotseat causal`. Both return the exit status.
#pragma once

#include "cli/export_output.h"
#include "report/report.h"

int causal_print_report(const string_list *paths, const struct report_options *options,
			bool as_json);
int causal_export_coz(const struct export_request *request);
/// The report of Coz's profiles, which have been read.
int causal_print_coz_report(const struct profile_input *input, const struct report_options *options,
			    bool as_json);
