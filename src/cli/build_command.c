#include <string.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/build.h"
#include "capture/child.h"
#include "cli/command_line.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "predict/prediction_cache.h"
#include "symbols/go_table.h"

enum {
	MAX_LISTED_SOURCES = 5,
	/// A build that links more is making tests or tools, of which few will be traced.
	MAX_PREDICTED_PROGRAMS = 16,
};

enum source_group {
	GROUP_EXACT_IR,
	GROUP_APPROXIMATE_IR,
	GROUP_NO_IR,
	GROUP_COUNT,
};

static enum source_group group_of(const struct source_outcome *source)
{
	if (!source->has_ir)
		return GROUP_NO_IR;
	return source->detail[0] ? GROUP_APPROXIMATE_IR : GROUP_EXACT_IR;
}

static void list_group(const struct build_summary *summary, enum source_group group, bool lists_all)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	size_t count = 0;
	VEC_FOREACH(source, &summary->sources)
		if (group_of(source) == group && (++count <= MAX_LISTED_SOURCES || lists_all))
			message_note("  %s: %s", path_relative_to(source->path, folder),
				     source->detail);
	if (count > MAX_LISTED_SOURCES && !lists_all)
		message_note("  and %zu more (--verbose lists all)", count - MAX_LISTED_SOURCES);
}

static void explain_no_sources(const struct build_summary *summary, bool builds_go)
{
	if (summary->linked.strings.count > 0) {
		message_note("the build linked but compiled nothing, so no new IR was kept");
	} else if (summary->left_alone_count > 0) {
		message_note(
			"the compiler ran only for probes and queries; there was no IR to keep");
		message_note(
			"if this step configures, run the build itself under `hotseat build` too");
	} else {
		message_note("no compiler call was seen, so no IR was kept");
		if (builds_go)
			return;
		message_note(
			"if the build was up to date, clean it first (`make clean`); if it clears "
			"its environment, set CC='hotseat cc gcc'");
	}
}

static void print_summary(const struct build_summary *summary, bool lists_all, bool builds_go)
{
	size_t counts[GROUP_COUNT] = {0};
	VEC_FOREACH(source, &summary->sources)
		counts[group_of(source)]++;
	size_t total = summary->sources.count;
	// A step that only installs has stripped something, and lacks nothing.
	if (total == 0 && summary->symbols_kept_count == 0)
		explain_no_sources(summary, builds_go);
	else if (total > 0)
		message_note("kept the IR of %zu of %zu source%s", total - counts[GROUP_NO_IR],
			     total, text_plural(total));

	if (counts[GROUP_APPROXIMATE_IR] > 0) {
		message_note("%zu with approximate IR:", counts[GROUP_APPROXIMATE_IR]);
		list_group(summary, GROUP_APPROXIMATE_IR, lists_all);
	}
	if (counts[GROUP_NO_IR] > 0) {
		message_note("%zu without IR, whose functions will be ranked by size:",
			     counts[GROUP_NO_IR]);
		list_group(summary, GROUP_NO_IR, lists_all);
	}
	if (summary->symbols_kept_count > 0)
		message_note(
			"kept the symbols of %zu file%s that the build strips: tracing needs them",
			summary->symbols_kept_count, text_plural(summary->symbols_kept_count));
}

static bool is_dynamic_program(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	return file && elf_file_has_interpreter(file);
}

/// Predicting takes a moment beside a build, but would be most of the overhead of a short trace. If
/// it fails here, it fails again there, and is explained.
static void predict_ahead(const struct build_summary *summary)
{
	AUTO(string_list_release) string_list programs = {0};
	VEC_FOREACH(path, &summary->linked.strings)
		if (is_dynamic_program(*path))
			string_list_add(&programs, *path);
	if (programs.count > MAX_PREDICTED_PROGRAMS || !cache_is_on())
		return;

	AUTO(progress_end) struct progress progress = progress_begin();
	VEC_FOREACH(path, &programs) {
		progress_update(&progress, "predicting %s", *path);
		struct predict_inputs inputs = {.paths = (char *[]){*path, NULL}};
		AUTO(prediction_release) struct prediction *prediction = NULL;
		error_free(predict_cached(&inputs, NULL, (struct selection_rule){0}, &prediction));
	}
}

static int run(char **argv)
{
	bool is_verbose = false;
	bool is_quiet = false;
	AUTO(command_line_release) struct command_line line = {.command = &build_command};
	COMMAND_LINE_OFFER(&line,
			   {"-v, --verbose", "list every source that gave no IR, or approximate IR",
			    .on = &is_verbose},
			   {"-q, --quiet", "leave out the closing answer", .on = &is_quiet});
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	if (line.operands.count == 0)
		return message_usage(&build_command,
				     error_hint(error_new("there is no build to run"),
						"write `hotseat build -- make`"));
	if (is_quiet)
		command_line_warn_if_given(&line, "--verbose", "with --quiet");

	bool builds_go = strcmp(path_base_name(line.operands.items[0]), "go") == 0 ||
			 path_is_regular_file("go.mod");
	if (builds_go && !is_quiet)
		message_note("Go code gives no IR to predict or trace by; " GO_COMMANDS_HINT);

	AUTO(build_summary_release) struct build_summary summary = {0};
	struct capture_outcome outcome;
	struct error *err = capture_build(line.operands.items, &summary, &outcome);
	child_resume_interrupt();
	if (err && outcome.failed_to_start)
		return message_fail_to_start(err);
	if (err && !outcome.has_run)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (err)
		message_warn(error_wrap(err, "there is no summary"));
	else if (!is_quiet && (outcome.status == 0 || summary.sources.count > 0))
		print_summary(&summary, is_verbose, builds_go);
	if (outcome.status == 0)
		predict_ahead(&summary);
	return outcome.status;
}

const struct command build_command = {
	.name = "build",
	.summary = "run any build, keeping its IR and leaving patch points",
	.usage = "hotseat build [OPTION...] -- COMMAND [ARGUMENT...]\n",
	.description =
		"Runs a build unchanged. Your compilers make the code; beside each call, clang "
		"or flang makes LLVM IR, which travels inside the objects, libraries and "
		"programs. A source that gives no IR never fails the build.\n"
		"\n"
		"Only what is compiled now gets IR, so start from a clean tree.\n",
	.exit_status =
		"the build's; 125 if hotseat failed, 126 or 127 if the build could not be started",
	.examples = "hotseat build -- make -j4\n"
		    "hotseat build -- cmake --build build --clean-first\n"
		    "hotseat build -- sh -c './configure && make'\n",
	.runs_program = true,
	.run = run,
};
