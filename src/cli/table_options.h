/// The options of the commands that print a table of functions.
#pragma once

#include "cli/command_line.h"
#include "report/report.h"

/// Offers --top, --all, --wide and --json.
void table_options_offer(struct command_line *line, struct report_options *options, bool *json);
/// Call this once the line has been read.
void table_options_settle(const struct command_line *line, struct report_options *options);
