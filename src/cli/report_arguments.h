/// The command line of `hotseat report`.
#pragma once

#include "cli/command_line.h"
#include "cli/page_output.h"
#include "report/report.h"

/// Start with a zeroed one.
struct report_request {
	struct report_options options;
	struct view_request views;
	struct stack_filter filter;
	const char *metric;
	struct page_request page;
	string_list source_folders;
	bool json;
	string_list paths;
};

void report_request_offer(struct command_line *line, struct report_request *request);
/// Call this once the line has been read. Fails if the options do not go together.
MUST_CHECK struct error *report_request_settle(const struct command_line *line,
					       struct report_request *request);
/// Whether it asks for more than the table of functions in its usual order.
bool report_request_has_view(const struct report_request *request);
void report_request_release(struct report_request *request);
