#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/profile_input.h"
#include "profile/merge.h"
#include "report/report.h"

enum {
	DEFAULT_TOP = 20
};

struct request {
	struct report_options options;
	bool tree;
	bool json;
	bool help;
	string_list paths;
};

static void request_release(struct request *request)
{
	string_list_release(&request->paths);
}

static struct error *parse_order(const char *word, enum report_order *out)
{
	static const char *const names[] = {
		[ORDER_SELF] = "self", [ORDER_TOTAL] = "total", [ORDER_CALLS] = "calls",
		[ORDER_MEAN] = "mean", [ORDER_WORST] = "worst", [ORDER_PREDICTED] = "predicted",
		[ORDER_NAME] = "name",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (strcmp(word, names[i]) == 0) {
			*out = (enum report_order)i;
			return NULL;
		}
	}
	return error_hint(error_new("cannot sort by '%s'", word),
			  "choose self, total, calls, mean, worst, predicted or name");
}

static struct error *parse_top(const char *word, size_t *out)
{
	uint64_t top;
	if (!text_parse_count(word, SIZE_MAX, &top) || top == 0)
		return error_new("--top needs a number of rows above 0, not '%s'", word);
	*out = top;
	return NULL;
}

static struct error *check_metric(const char *name)
{
	if (strcmp(name, METRIC_WALL_TIME) == 0)
		return NULL;
	return error_hint(error_new("a trace has no metric '%s'", name),
			  "its one metric is " METRIC_WALL_TIME);
}

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{"all", no_argument, NULL, 'a'},	{"help", no_argument, NULL, 'h'},
		{"json", no_argument, NULL, 'j'},	{"metric", required_argument, NULL, 'm'},
		{"sort", required_argument, NULL, 's'}, {"threads", no_argument, NULL, 'T'},
		{"top", required_argument, NULL, 'n'},	{"tree", no_argument, NULL, 't'},
		{"wide", no_argument, NULL, 'w'},	{0},
	};
	struct error *err = NULL;
	for (int option; !err && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		switch (option) {
		case 'a':
			request->options.top = 0;
			break;
		case 'h':
			request->help = true;
			break;
		case 'j':
			request->json = true;
			break;
		case 'm':
			err = check_metric(optarg);
			break;
		case 'n':
			err = parse_top(optarg, &request->options.top);
			break;
		case 's':
			err = parse_order(optarg, &request->options.order);
			break;
		case 't':
			request->tree = true;
			break;
		case 'T':
			request->options.threads = true;
			break;
		case 'w':
			request->options.wide = true;
			break;
		default:
			err = option_error(option, argv);
		}
	}
	if (!err)
		string_list_add_all(&request->paths, argv + optind);
	return err;
}

static struct error *read_into(const char *path, struct profile *whole, struct analysis *analysis)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_input_open(path, &reader);
	if (err)
		return err;

	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = whole, .part = profile_reader_profile(reader)};
	AUTO(progress_end) struct progress progress = progress_begin();
	struct event_batch batch;
	while (profile_reader_next(reader, &batch)) {
		profile_merge_batch(&merge, &batch);
		analysis_add(analysis, &batch);
		profile_input_show_progress(&progress, path, reader);
	}
	profile_merge_finish(&merge);
	return NULL;
}

static int print_report(const struct request *request)
{
	AUTO(profile_release) struct profile profile = {0};
	AUTO(analysis_release) struct analysis *analysis = analysis_new(request->tree);
	VEC_FOREACH(path, &request->paths) {
		struct error *err = read_into(*path, &profile, analysis);
		if (err)
			return message_fail(STATUS_FAILED, err);
	}
	AUTO(summary_release) struct summary summary = analysis_finish(analysis, &profile);

	// The text says so itself, but may be on its way to a file or a filter.
	if (request->json || !isatty(STDOUT_FILENO))
		profile_input_warn_if_cut(&profile);
	if (request->json) {
		report_json(&profile, &summary, request->options.order, stdout);
	} else {
		AUTO(buffer_release) struct buffer text = {0};
		report_text(&profile, &summary, &request->options, &text);
		fputs(buffer_text(&text), stdout);
	}
	return message_finish_output();
}

static int run(int argc, char **argv)
{
	AUTO(request_release) struct request request = {.options.top = DEFAULT_TOP};
	struct error *err = parse_arguments(argc, argv, &request);
	if (err)
		return message_usage(STATUS_USAGE, &report_command, err);
	if (request.help)
		return message_help(&report_command);

	if (request.paths.count == 0) {
		char *newest;
		err = profile_input_newest(&newest);
		if (err)
			return message_fail(STATUS_FAILED, err);
		string_list_adopt(&request.paths, newest);
	}
	return print_report(&request);
}

const struct command report_command = {
	.name = "report",
	.summary = "show a trace as a table, a call tree, thread by thread, or as JSON",
	.help = "Usage: hotseat report [OPTION...] [FILE...]\n"
		"\n"
		"Shows where the time of a trace went. With no FILE, opens the newest *.hot in this\n"
		"folder. Several files are added together.\n"
		"\n"
		"Options:\n"
		"  --tree         show the call tree\n"
		"  --threads      show a table for each thread\n"
		"  --top N        show N rows of each table (default: 20)\n"
		"  --all          show every row, and the functions that were never called\n"
		"  --sort KEY     self (default), total, calls, mean, worst, predicted or name\n"
		"  --wide         do not shorten names and paths to fit 100 columns\n"
		"  --metric NAME  the metric to show; a trace has " METRIC_WALL_TIME "\n"
		"  --json         print one JSON document with every row\n"
		"\n"
		"Examples:\n"
		"  hotseat report --tree\n"
		"  hotseat report --sort calls --top 5 solver.trace.hot\n"
		"  hotseat report --json | jq '.functions[0]'\n",
	.run = run,
};
