#include "cli/compare_arguments.h"
#include "cli/message.h"
#include "cli/own_session.h"
#include "cli/recording_arguments.h"
#include "cli/sched_output.h"
#include "sched/watch.h"
#include "sched/work_event.h"

struct sched_arguments {
	struct recording_arguments common;
	struct compare_arguments compare;
	struct further_runs further;
	/// NULL for the default.
	const char *work_event;
	struct periodic_event work;
};

static void sched_arguments_release(struct sched_arguments *arguments)
{
	further_runs_release(&arguments->further);
	compare_arguments_release(&arguments->compare);
	measured_run_release(&arguments->common.measured);
}

static void offer_options(struct command_line *line, struct sched_arguments *out)
{
	COMMAND_LINE_OFFER(line, {.help = "What to watch"});
	recording_offer_options(&out->common, line,
				"samples a second of a thread's speed (default: 3000)");
	COMMAND_LINE_OFFER(line, {"--work-event NAME[:N]",
				  "measure work by one in N of these events, or `none` "
				  "(default: instructions, where there are hardware counters)",
				  .text = &out->work_event});
	compare_arguments_offer(&out->compare, line);
	measured_run_offer_options(&out->common.measured, line);
}

static struct error *settle(const struct command_line *line, struct sched_arguments *out)
{
	struct error *err = recording_take_subject(&out->common, line);
	if (!err)
		err = work_event_choose(out->work_event, &out->work);
	if (!err)
		err = compare_arguments_finish(&out->compare, line, &out->common.options,
					       &out->further);
	return err;
}

static void announce(const struct record_options *options, struct sampler_method method)
{
	(void)method;
	recording_announce_attaching(options, "watching");
}

static int watch(struct sched_arguments *arguments)
{
	const struct recording_arguments *common = &arguments->common;
	struct sched_options options = {.record = common->options, .further = &arguments->further};
	options.work = arguments->work;
	options.record.on_ready = announce;
	struct record_outcome outcome;
	struct error *err = sched_watch(&options, &outcome);
	outcome.exit_status =
		further_runs_status(options.further, outcome.exit_status, STATUS_OWN_FAILURE);
	int status;
	if (recording_ends_early(common, outcome, err, &status) || common->measured.is_quiet)
		return status;
	return recording_closing_status(status, sched_print_closing(common->options.output));
}

static int run(char **argv)
{
	AUTO(sched_arguments_release) struct sched_arguments arguments = {0};
	AUTO(command_line_release) struct command_line line = {.command = &sched_command};
	offer_options(&line, &arguments);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &arguments);
	if (err)
		return message_usage(&sched_command, err);

	if (!measured_run_find_program(&arguments.common.measured, &status))
		return status;
	if (!arguments.common.options.argv && !own_session_enter(&status))
		return status;
	err = recording_open_output(&arguments.common);
	if (!err)
		err = further_runs_begin(&arguments.further, &arguments.common.options.stdin_fd);
	return err ? message_fail(STATUS_OWN_FAILURE, err) : watch(&arguments);
}

const struct command sched_command = {
	.name = "sched",
	.summary = "say what context switching costs, and whether threads compete",
	.usage = "hotseat sched [OPTION...] -- PROGRAM [ARGUMENT...]\n"
		 "hotseat sched [OPTION...] -p PID\n",
	.description =
		"Says how much CPU time a program loses to context switching, whether its "
		"threads compete or sleep, and where they block and are preempted. It needs no "
		"rebuild and no privilege.\n",
	.exit_status = MEASURED_RUN_EXIT_STATUS,
	.examples = "hotseat sched -- xz -T64 -k backup.tar\n"
		    "hotseat sched -p 4242 --duration 30\n"
		    "hotseat sched --compare --cpus 2 --setting OMP_NUM_THREADS=8 -- ./solver\n"
		    "hotseat report --threads xz.sched.hot\n",
	.runs_program = true,
	.run = run,
};
