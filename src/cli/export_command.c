#include <getopt.h>
#include <signal.h>
#include <string.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/profile_input.h"
#include "formats/chrome.h"
#include "formats/folded.h"
#include "profile/facts.h"
#include "report/flame_graph.h"
#include "report/report.h"
#include "report/sampling_caveats.h"

#define STANDARD_OUTPUT "-"
#define FORMAT_NAMES "chrome, folded or svg"

/// Viewers hold a trace in a browser's memory, and give up at about this many calls.
enum {
	VIEWER_CALL_LIMIT = 5 * 1000 * 1000
};

struct request {
	const char *input;
	const char *output;
	const char *format;
	const char *metric;
	struct stack_filter filter;
	bool help;
};

static void request_release(struct request *request)
{
	stack_filter_release(&request->filter);
}

static bool is_format(const struct request *request, const char *name)
{
	return strcmp(request->format, name) == 0;
}

static volatile sig_atomic_t interrupting_signal;

static struct error *check_request(const struct request *request)
{
	if (!request->input)
		return error_new("export takes one profile");
	if (!request->format)
		return error_hint(error_new("no format was given"), "add --format " FORMAT_NAMES);
	if (!is_format(request, "chrome") && !is_format(request, "folded") &&
	    !is_format(request, "svg"))
		return error_hint(error_new("unknown format '%s'", request->format),
				  "choose " FORMAT_NAMES);
	if (is_format(request, "chrome") &&
	    (request->metric || stack_filter_is_set(&request->filter)))
		return error_hint(
			error_new("--format chrome writes every call, with its wall time"),
			"--metric, --focus and --ignore go with folded and svg");
	if (!request->output)
		return error_hint(error_new("no output was given"),
				  "add -o FILE, or -o - for standard output");
	return NULL;
}

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{"focus", required_argument, NULL, 'F'},
		{"format", required_argument, NULL, 'f'},
		{"help", no_argument, NULL, 'h'},
		{"ignore", required_argument, NULL, 'i'},
		{"metric", required_argument, NULL, 'm'},
		{"output", required_argument, NULL, 'o'},
		{0},
	};
	for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
		if (option == 'f')
			request->format = optarg;
		else if (option == 'o')
			request->output = optarg;
		else if (option == 'm')
			request->metric = optarg;
		else if (option == 'F')
			string_list_add(&request->filter.focus, optarg);
		else if (option == 'i')
			string_list_add(&request->filter.ignore, optarg);
		else if (option == 'h')
			request->help = true;
		else
			return option_error(option, argv);
	}
	request->input = argc - optind == 1 ? argv[optind] : NULL;
	return NULL;
}

static void note_signal(int number)
{
	interrupting_signal = number;
}

/// Lets a signal or a limit on file sizes end the export by the usual way, which removes the draft.
static void catch_interruptions(void)
{
	const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (signal(numbers[i], SIG_IGN) != SIG_IGN)
			sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
	signal(SIGXFSZ, SIG_IGN);
}

static struct chrome_counts convert(struct profile_reader *reader, const char *path, FILE *out)
{
	AUTO(chrome_writer_release)
	struct chrome_writer *writer = chrome_writer_new(profile_reader_profile(reader), out);
	AUTO(progress_end) struct progress progress = progress_begin();
	struct event_batch batch;
	while (!ferror(out) && !interrupting_signal && profile_reader_next(reader, &batch)) {
		chrome_writer_add(writer, &batch);
		profile_input_show_progress(&progress, path, reader);
	}
	return chrome_writer_finish(writer);
}

static void warn_of_count(uint64_t count, const char *noun, const char *text)
{
	if (count > 0)
		message_warn(error_new("%s %s%s %s", text_count(count).text, noun,
				       text_plural(count), text));
}

static void tell_trace_losses(const struct profile *profile, uint64_t open_calls)
{
	uint64_t untimed_calls = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++)
		untimed_calls += profile_count(profile, FACT_OF_FUNCTION, i, FACT_UNTIMED_CALLS);
	uint64_t unreliable_threads = 0;
	for (uint32_t i = 0; i < profile->threads.count; i++)
		unreliable_threads +=
			profile_text(profile, FACT_OF_THREAD, i, FACT_UNRELIABLE) != NULL;

	profile_input_warn_if_cut(profile);
	AUTO(string_list_release) string_list warnings = profile_warnings(profile);
	VEC_FOREACH(warning, &warnings)
		message_warn(error_new("%s", *warning));
	warn_of_count(open_calls, "call", "still open, closed at the thread's last event");
	warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS), "event",
		      "lost while tracing");
	warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_UNKNOWN_CHUNKS), "chunk",
		      "of an unknown type left out");
	warn_of_count(untimed_calls, "call", "left out, counted but not timed");
	warn_of_count(unreliable_threads, "thread", "with unreliable times");
}

static bool goes_to_file(const struct request *request)
{
	return strcmp(request->output, STANDARD_OUTPUT) != 0;
}

/// Sets *out to the draft's stream, or to standard output.
static struct error *begin_output(const struct request *request, struct draft_file *file,
				  FILE **out)
{
	*out = stdout;
	if (!goes_to_file(request))
		return NULL;
	if (file_is_same(request->input, request->output))
		return error_hint(error_new("%s is the profile itself", request->output),
				  "choose another file with -o");
	catch_interruptions();
	struct error *err = draft_file_open(file, request->output);
	*out = file->stream;
	return err;
}

/// Returns the exit status.
static int end_output(const struct request *request, struct draft_file *file)
{
	if (!goes_to_file(request))
		return message_finish_output();
	struct error *err = interrupting_signal ? error_new("interrupted before %s was complete",
							    request->output)
						: draft_file_commit(file);
	return err ? message_fail(STATUS_FAILED, err) : STATUS_OK;
}

static int export_calls(const struct request *request)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	struct error *err = profile_input_open(request->input, &reader);
	if (!err && strcmp(profile_reader_profile(reader)->kind, KIND_TRACE) != 0)
		err = error_hint(
			error_new("%s is a recording, which has no timeline", request->input),
			"choose --format svg or folded, or run `hotseat trace`");
	if (!err)
		err = begin_output(request, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);

	struct chrome_counts counts = convert(reader, request->input, out);
	if (end_output(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (goes_to_file(request))
		message_note(
			"wrote %s call%s to %s; predictions and source lines stay in the profile",
			text_count(counts.calls).text, text_plural(counts.calls), request->output);
	tell_trace_losses(profile_reader_profile(reader), counts.open_calls);
	warn_of_count(counts.renumbered_threads, "thread",
		      "given a new id, the old one being taken");
	if (counts.calls > VIEWER_CALL_LIMIT)
		message_warn(
			error_hint(error_new("a browser may not have the memory for so many calls"),
				   "trace again without the functions that have the most"));
	return STATUS_OK;
}

/// Returns a description of what was written, for the caller to free.
static char *write_stacks(const struct request *request, const struct stack_set *stacks,
			  struct metric_id id, FILE *out)
{
	const struct metric *metric = &stacks->profile.metrics.items[id.index];
	if (is_format(request, "svg")) {
		struct flame_counts counts = flame_graph_write(stacks, id, out);
		return string_format("a flame graph of %s to %s, with %s of %s paths", metric->name,
				     request->output, text_count(counts.boxes).text,
				     text_count(counts.boxes + counts.left_out).text);
	}
	struct folded_counts counts =
		folded_write(&stacks->profile, &stacks->weights, id, &interrupting_signal, out);
	warn_of_count(counts.changed_names, "name",
		      "changed, as a folded stack cannot hold semicolons or control bytes");
	return string_format("%s stack%s to %s, with their %s in %s; threads, modules and source "
			     "lines stay in the profile",
			     text_count(counts.lines).text, text_plural(counts.lines),
			     request->output, metric->name, metric->unit);
}

static void tell_stack_losses(const struct profile_input *input, struct metric_id metric)
{
	const struct stack_set *stacks = &input->stacks;
	AUTO(memory_release) char *filter = describe_filter(stacks, metric);
	if (filter)
		message_note("%s", filter);
	if (input->analysis) {
		tell_trace_losses(&stacks->profile, input->summary.open_calls);
		warn_of_count(input->summary.tree_cut_calls, "call",
			      "beyond the call tree's limits, whose time is in the callers");
		VEC_FOREACH(pattern, &stacks->idle_patterns)
			message_warn(error_new("no function matches '%s'", *pattern));
		return;
	}
	AUTO(buffer_release) struct buffer caveats = {0};
	report_recording_caveats(stacks, metric, &caveats);
	fputs(buffer_text(&caveats), stderr);
}

static int export_stacks(const struct request *request)
{
	AUTO(profile_input_release) struct profile_input input = {.needs.tree = true};
	struct metric_id metric;
	struct error *err = profile_input_read(&input, &request->input, 1);
	if (!err)
		err = stack_set_find_metric(&input.stacks, request->metric, &metric);
	if (err)
		return profile_input_fail(&input, err);
	profile_input_finish(&input, metric, &request->filter);

	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	err = begin_output(request, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	AUTO(memory_release) char *written = write_stacks(request, &input.stacks, metric, out);
	if (end_output(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (goes_to_file(request))
		message_note("wrote %s", written);
	tell_stack_losses(&input, metric);
	return STATUS_OK;
}

static int run(int argc, char **argv)
{
	AUTO(request_release) struct request request = {0};
	struct error *err = parse_arguments(argc, argv, &request);
	if (!err && request.help)
		return message_help(&export_command);
	if (!err)
		err = check_request(&request);
	if (err)
		return message_usage(STATUS_USAGE, &export_command, err);

	int status =
		is_format(&request, "chrome") ? export_calls(&request) : export_stacks(&request);
	if (interrupting_signal) {
		signal(interrupting_signal, SIG_DFL);
		raise(interrupting_signal);
	}
	return status;
}

const struct command export_command = {
	.name = "export",
	.summary = "write a flame graph, or a profile in another tool's format",
	.help = "Usage: hotseat export FILE --format FORMAT -o OUT [OPTION...]\n"
		"\n"
		"Writes a trace or a recording for another tool. OUT is replaced only by a whole export.\n"
		"\n"
		"Formats:\n"
		"  svg     a flame graph to open in a browser, with zoom and search\n"
		"  folded  a line for each stack, for flamegraph.pl, inferno and speedscope\n"
		"  chrome  every call of a trace, for ui.perfetto.dev and chrome://tracing\n"
		"\n"
		"Options:\n"
		"  -o, --output OUT  the file to write, or - for standard output\n"
		"  --metric NAME     the metric of svg and folded (default: the first)\n"
		"  --focus NAME      keep only the stacks with such a function: GLOB or GLOB@MODULE\n"
		"  --ignore NAME     leave out the stacks that have one\n"
		"\n"
		"Examples:\n"
		"  hotseat export solver.record.hot --format svg -o solver.svg\n"
		"  hotseat export solver.record.hot --format folded --focus 'Grid::*' -o -\n"
		"  hotseat export solver.trace.hot --format chrome -o - | gzip >solver.json.gz\n",
	.run = run,
};
