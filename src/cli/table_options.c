#include "cli/table_options.h"

enum {
	DEFAULT_TOP = 20
};

void table_options_offer(struct command_line *line, struct report_options *options, bool *json)
{
	options->top = DEFAULT_TOP;
	COMMAND_LINE_OFFER(line,
			   {"--top N", "show N rows of each table (default: 20)",
			    .number = &options->top, .least = 1, .most = SIZE_MAX},
			   {"--all", .help = "show every row"},
			   {"--wide", "do not shorten names and paths", .on = &options->wide},
			   {"--json", "print one JSON document with every row", .on = json});
}

void table_options_settle(const struct command_line *line, struct report_options *options)
{
	bool shows_all = command_line_has(line, "--all");
	if (shows_all)
		options->top = 0;
	options->has_top = shows_all || command_line_has(line, "--top");
	if (command_line_has(line, "--json"))
		command_line_warn_if_given(line, "--top", "with --json, which has every row");
	else if (shows_all)
		command_line_warn_if_given(line, "--top", "with --all");
}
