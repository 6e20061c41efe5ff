#include "cli/report_arguments.h"

#include <string.h>

#include "base/text.h"
#include "cli/table_options.h"

static bool parse_moment(const char *text, uint64_t *out_ns)
{
	*out_ns = 0;
	return !*text || text_parse_duration(text, out_ns);
}

static struct error *take_window(struct option_value value, void *out)
{
	const char *text = value.text;
	const char *dash = strchr(text, '-');
	AUTO(memory_release)
	char *from = string_copy_prefix(text, dash ? (size_t)(dash - text) : 0);
	struct track_window window = {0};
	if (!dash || !parse_moment(from, &window.from_ns) ||
	    !parse_moment(dash + 1, &window.until_ns) ||
	    (dash[1] && window.until_ns <= window.from_ns))
		return option_refuse(value, "two rising times such as 1.5s-1.6s or 20ms-");
	*(struct track_window *)out = window;
	return NULL;
}

static void offer_views(struct command_line *line, struct view_request *views)
{
	COMMAND_LINE_OFFER(
		line,
		{.help = "Other views, where a GLOB names functions, and GLOB@MODULE those of one library"},
		{"--tree", "the call tree", .on = &views->tree},
		{"--callers GLOB", "who called a function", .text = &views->callers,
		 .only_once = true},
		{"--callees GLOB", "what it called", .text = &views->callees, .only_once = true},
		{"--threads", "a table for each thread", .on = &views->threads},
		{"--modules", "a row for the program and for each library", .on = &views->modules});
	COMMAND_LINE_OFFER(
		line, {.help = "For parallel jobs"}, {"--ranks", .help = "a row for each rank"},
		{"--matrix", .help = "a row for each pair of ranks that exchange messages"});
	COMMAND_LINE_OFFER(
		line,
		{.help = "For counts, recordings, and a trace with --metric " METRIC_CPU_TIME},
		{"--lines", "a row for each source line", .on = &views->lines},
		{"--source GLOB", "a function's source, with the cost of each line",
		 .text = &views->source, .only_once = true},
		{"--disassembly GLOB", "the same for its instructions; only for counts",
		 .text = &views->disassembly, .only_once = true});
}

void report_request_offer(struct command_line *line, struct report_request *request)
{
	static const char *const orders[] = {
		[ORDER_SELF] = "self",	 [ORDER_TOTAL] = "total",
		[ORDER_CALLS] = "calls", [ORDER_MEAN] = "mean",
		[ORDER_WORST] = "worst", [ORDER_PREDICTED] = "predicted",
		[ORDER_NAME] = "name",	 NULL,
	};
	struct page_request *page = &request->page;
	COMMAND_LINE_OFFER(
		line,
		{"--metric NAME",
		 "the metric to show, such as " METRIC_OFF_CPU_TIME " (default: the first)",
		 .text = &request->metric, .only_once = true},
		{"--sort KEY",
		 "self (the default), total or name; for a count also calls, and for a trace "
		 "calls, mean, worst or predicted",
		 .choice = &request->options.order, .choices = orders});
	COMMAND_LINE_OFFER(
		line, {"--source-dir DIR",
		       "take source from DIR if it has moved, or the profile was made elsewhere; "
		       "may be repeated",
		       .take = option_take_folder, .context = &request->source_folders});
	table_options_offer(line, &request->options, &request->json);
	COMMAND_LINE_OFFER(
		line,
		{.help = "One page with the findings and every view, to open in a browser or to mail"},
		{"--html OUT", "write it to OUT, or with - to standard output",
		 .text = &page->output},
		{"--no-source", "leave source text out", .on = &page->no_source},
		{"--timeline FROM-TO",
		 "keep only this part of the timeline, in more detail: 1.5s-1.6s",
		 .take = take_window, .context = &page->window, .only_once = true});
	offer_views(line, &request->views);
	COMMAND_LINE_OFFER(
		line, {.help = "For recordings, and a trace with --metric " METRIC_CPU_TIME},
		{"--focus GLOB", "keep only the stacks that have such a function; may be repeated",
		 .list = &request->filter.focus},
		{"--ignore GLOB", "leave out the stacks that have one; may be repeated",
		 .list = &request->filter.ignore});
}

bool report_request_has_view(const struct report_request *request)
{
	return view_request_is_set(&request->views) || request->options.job_view ||
	       request->options.order != ORDER_SELF;
}

static struct error *check_together(const struct report_request *request)
{
	if (request->page.output && (report_request_has_view(request) || request->json ||
				     request->options.has_top || request->options.wide))
		return error_new(
			"--html has every view, so it goes with none of their options, nor "
			"with --json");
	const struct page_request *page = &request->page;
	if (!page->output && (page->no_source || track_window_is_set(&page->window)))
		return error_new("--no-source and --timeline go with --html");
	if (request->source_folders.count == 0)
		return NULL;
	if (page->no_source)
		return error_new("--no-source and --source-dir contradict each other");
	if (!page->output && !request->views.source && !request->views.disassembly)
		return error_new("--source-dir goes with --html, --source or --disassembly");
	return NULL;
}

struct error *report_request_settle(const struct command_line *line, struct report_request *request)
{
	VEC_FOREACH(path, &line->operands)
		string_list_add(&request->paths, *path);
	table_options_settle(line, &request->options);
	if (command_line_has(line, "--ranks"))
		request->options.job_view |= JOB_VIEW_RANKS;
	if (command_line_has(line, "--matrix"))
		request->options.job_view |= JOB_VIEW_MATRIX;
	request->options.source_folders = request->page.source_folders = &request->source_folders;
	struct view_request beside_tree = request->views;
	beside_tree.tree = false;
	if (request->views.tree && !request->json && !view_request_is_set(&beside_tree))
		command_line_warn_if_given(line, "--sort", "on --tree");
	return check_together(request);
}

void report_request_release(struct report_request *request)
{
	stack_filter_release(&request->filter);
	string_list_release(&request->paths);
	string_list_release(&request->source_folders);
}
