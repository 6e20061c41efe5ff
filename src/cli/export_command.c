#include <getopt.h>
#include <signal.h>
#include <string.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/profile_input.h"
#include "formats/chrome.h"
#include "profile/facts.h"

#define STANDARD_OUTPUT "-"

/// Viewers hold a trace in a browser's memory, and give up at about this many calls.
enum {
	VIEWER_CALL_LIMIT = 5 * 1000 * 1000
};

struct request {
	const char *input;
	const char *output;
	const char *format;
	bool help;
};

static volatile sig_atomic_t interrupting_signal;

static struct error *check_request(const struct request *request)
{
	if (!request->input)
		return error_new("export takes one profile");
	if (!request->format)
		return error_hint(error_new("no format was given"), "add --format chrome");
	if (strcmp(request->format, "chrome") != 0)
		return error_hint(error_new("unknown format '%s'", request->format),
				  "the one format is chrome");
	if (!request->output)
		return error_hint(error_new("no output was given"),
				  "add -o FILE, or -o - for standard output");
	return NULL;
}

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{"format", required_argument, NULL, 'f'},
		{"help", no_argument, NULL, 'h'},
		{"output", required_argument, NULL, 'o'},
		{0},
	};
	for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
		if (option == 'f')
			request->format = optarg;
		else if (option == 'o')
			request->output = optarg;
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

static void tell_losses(const struct profile *profile, struct chrome_counts counts)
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
	warn_of_count(counts.open_calls, "call", "still open, closed at the thread's last event");
	warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS), "event",
		      "lost while tracing");
	warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_UNKNOWN_CHUNKS), "chunk",
		      "of an unknown type left out");
	warn_of_count(untimed_calls, "call", "left out, counted but not timed");
	warn_of_count(unreliable_threads, "thread", "with unreliable times, marked so by name");
	warn_of_count(counts.renumbered_threads, "thread",
		      "given a new id, the old one being taken");
	if (counts.calls > VIEWER_CALL_LIMIT)
		message_warn(
			error_hint(error_new("a browser may not have the memory for so many calls"),
				   "trace again without the functions that have the most"));
}

static struct error *export_to_file(const struct request *request, struct profile_reader *reader,
				    struct chrome_counts *out)
{
	if (file_is_same(request->input, request->output))
		return error_hint(error_new("%s is the profile itself", request->output),
				  "choose another file with -o");
	catch_interruptions();
	AUTO(draft_file_release) struct draft_file file = {0};
	struct error *err = draft_file_open(&file, request->output);
	if (err)
		return err;
	*out = convert(reader, request->input, file.stream);
	if (interrupting_signal)
		return error_new("interrupted before %s was complete", request->output);
	return draft_file_commit(&file);
}

static int export_profile(const struct request *request)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_input_open(request->input, &reader);
	if (err)
		return message_fail(STATUS_FAILED, err);

	struct chrome_counts counts = {0};
	if (strcmp(request->output, STANDARD_OUTPUT) == 0) {
		counts = convert(reader, request->input, stdout);
		if (message_finish_output() != STATUS_OK)
			return STATUS_FAILED;
	} else {
		err = export_to_file(request, reader, &counts);
		if (err)
			return message_fail(STATUS_FAILED, err);
		message_note(
			"wrote %s call%s to %s; predictions and source lines stay in the profile",
			text_count(counts.calls).text, text_plural(counts.calls), request->output);
	}
	tell_losses(profile_reader_profile(reader), counts);
	return STATUS_OK;
}

static int run(int argc, char **argv)
{
	struct request request = {0};
	struct error *err = parse_arguments(argc, argv, &request);
	if (!err && request.help)
		return message_help(&export_command);
	if (!err)
		err = check_request(&request);
	if (err)
		return message_usage(STATUS_USAGE, &export_command, err);

	int status = export_profile(&request);
	if (interrupting_signal) {
		signal(interrupting_signal, SIG_DFL);
		raise(interrupting_signal);
	}
	return status;
}

const struct command export_command = {
	.name = "export",
	.summary = "write a trace in another tool's format",
	.help = "Usage: hotseat export FILE --format FORMAT -o OUT\n"
		"\n"
		"Writes every call of a trace for another tool. OUT is replaced only by a whole export.\n"
		"\n"
		"Options:\n"
		"  --format chrome   Trace Event JSON, for ui.perfetto.dev and chrome://tracing\n"
		"  -o, --output OUT  the file to write, or - for standard output\n"
		"\n"
		"Examples:\n"
		"  hotseat export solver.trace.hot --format chrome -o solver.json\n"
		"  hotseat export solver.trace.hot --format chrome -o - | gzip >solver.json.gz\n",
	.run = run,
};
