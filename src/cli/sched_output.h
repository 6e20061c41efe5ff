/// Shows a profile of `hotseat sched`.
#pragma once

#include "report/report.h"

/// Prints the answer that a run closes with, on standard error.
MUST_CHECK struct error *sched_print_closing(const char *path);
/// Prints the whole report on standard output. With `is_one_of_many` it begins with the path.
MUST_CHECK struct error *sched_print_report(const char *path, const struct report_options *options,
					    bool is_one_of_many);
