#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "causal/ranks.h"
#include "cli/causal_arguments.h"
#include "cli/go_tool.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "report/causal/causal_report.h"

static void tell_of_starting_anew(const char *output, const char *reason)
{
	message_note("not adding to the runs in %s, as %s; they are kept in %s.old", output, reason,
		     output);
}

static void show_news(void *context, const struct causal_news *news)
{
	struct progress *progress = context;
	if (news->uncounted_point) {
		progress_end(progress);
		message_note(
			"--progress %s is not being counted so far; once the program ends, the answer says why",
			news->uncounted_point);
	}
	if (news->has_ended)
		progress_end(progress);
	else if (news->run == 0)
		progress_update(progress, "reading the program's lines");
	else
		progress_update(progress, "run %s: %s visits, %s experiments",
				text_count(news->run).text, text_count(news->visits).text,
				text_count(news->experiments).text);
}

static void print_answer(const struct causal_runs *runs, const char *path)
{
	AUTO(buffer_release) struct buffer text = {0};
	report_causal_text(runs, &(struct report_options){.top = CLOSING_TABLE_ROWS, .path = path},
			   &text);
	fputs(buffer_text(&text), stderr);
	AUTO(memory_release) char *word = text_shell_word(path);
	if (text_ends_with(path, ".coz"))
		message_note("%s is in hotseat's format; for Coz's viewer: hotseat export %s "
			     "--format coz -o OUT",
			     path, word);
}

static int measure(struct causal_arguments *arguments)
{
	struct causal_options *options = &arguments->options;
	AUTO(progress_end) struct progress progress = progress_begin();
	options->on_starting_anew = tell_of_starting_anew;
	options->on_news = show_news;
	options->context = &progress;

	AUTO(causal_runs_release) struct causal_runs runs = {0};
	struct causal_outcome outcome;
	struct error *err = causal_run(options, &runs, &outcome);
	if (outcome.stage == CAUSAL_NOT_BEGUN)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (outcome.stage == CAUSAL_START_FAILED)
		return message_fail_to_start(err);
	if (err)
		return message_fail_cut_short(outcome.exit_status, err);
	if (!arguments->measured.is_quiet)
		print_answer(&runs, options->output);
	return outcome.exit_status;
}

/// For a rank of a parallel job other than 0. Returns only if the program cannot be run.
static int follow_rank_zero(const struct job_membership *job, const char *program,
			    char *const *argv)
{
	struct error *err = ranks_follow(job);
	if (err)
		message_warn(error_wrap(err, "this rank is not slowed"));
	execvp(program, argv);
	return message_fail_to_start(error_errno("cannot run %s", program));
}

/// go runs each test in its package's folder, where a relative path would mean another place.
static struct error *hand_over_to_go(const struct command_line *line,
				     const struct measured_run *measured)
{
	AUTO(string_list_release) string_list options = {0};
	VEC_FOREACH(option, &line->given)
		if (!text_starts_with(*option, "--debug-dir="))
			string_list_add(&options, *option);
	VEC_FOREACH(folder, &measured->debug_folders)
		string_list_adopt(&options, string_format("--debug-dir=%s", *folder));
	return go_tool_hand_over(measured->program, measured->argv, &options);
}

static int run(char **argv)
{
	AUTO(causal_arguments_release) struct causal_arguments arguments;
	AUTO(command_line_release) struct command_line line = {.command = &causal_command};
	causal_arguments_offer(&line, &arguments);
	bool has_coz_verb = argv[1] && strcmp(argv[1], "run") == 0;
	int status;
	if (!command_line_read(&line, argv + has_coz_verb, &status))
		return status;
	struct error *err = causal_arguments_settle(&line, &arguments);
	if (err)
		return message_usage(&causal_command, err);

	if (!measured_run_find_program(&arguments.measured, &status))
		return status;
	struct causal_options *options = &arguments.options;
	const char *program = arguments.measured.program;
	struct job_membership job = job_detect();
	if (job.is_parallel && (options->run_count > 1 || options->terminates))
		return message_usage(&causal_command,
				     error_new("one rank can neither repeat nor end its job; put "
					       "`hotseat causal` in front of the launcher"));
	if (job.is_parallel && job.rank != 0)
		return follow_rank_zero(&job, program, options->argv);
	if (go_tool_runs_program(options->argv))
		err = hand_over_to_go(&line, &arguments.measured);
	if (err)
		return message_fail(STATUS_OWN_FAILURE, err);

	AUTO(go_handover_release) struct go_handover handover = go_handover_take();
	options->is_temporary = handover.folder != NULL;
	options->stderr_fd = handover.program_stderr_fd;
	AUTO(memory_release)
	char *output =
		go_handover_path(&handover, measured_run_output_path(&arguments.measured, 0));
	options->output = output;
	return measure(&arguments);
}

const struct command causal_command = {
	.name = "causal",
	.summary = "find out by experiment which lines are worth speeding up",
	.usage = "hotseat causal [OPTION...] -- PROGRAM [ARGUMENT...]\n"
		 "hotseat causal run [OPTION...] --- PROGRAM [ARGUMENT...]\n",
	.description =
		"Finds out by experiment which lines are worth speeding up, and by how much "
		"throughput or latency would improve. Build the program with -g. Runs add up in "
		"one profile.\n",
	.exit_status = MEASURED_RUN_EXIT_STATUS,
	.examples = "hotseat causal -- ./server --requests 100000\n"
		    "hotseat causal --progress write_block --until-settled --terminate -- ./packer "
		    "big.tar\n"
		    "hotseat causal --fixed-line solver.c:88 -- mpirun -n 4 ./solver\n"
		    "hotseat causal -- go test -bench Pipeline -benchtime 10s\n",
	.runs_program = true,
	.run = run,
};
