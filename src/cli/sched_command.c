#include "cli/compare_arguments.h"
#include "cli/message.h"
#include "cli/own_session.h"
#include "cli/recording_arguments.h"
#include "cli/sched_output.h"
#include "sched/watch.h"
#include "sched/work_event.h"

static const char help[] =
	"Usage: hotseat sched [OPTION...] -- PROGRAM [ARGUMENT...]\n"
	"       hotseat sched [OPTION...] -p PID\n"
	"\n"
	"Says how much CPU time a program loses to context switching, whether its threads compete\n"
	"or sleep, and where they block and are preempted. It needs no rebuild and no privilege.\n"
	"\n"
	"What to watch:\n"
	"  -p, --pid PID            attach to a running process, until it ends or Ctrl-C\n"
	"  -d, --duration TIME      stop watching after this long: 30, 500ms, 2m\n"
	"  -F, --frequency HZ       samples a second of a thread's speed (default 3000)\n"
	"      --work-event NAME[:PERIOD]  measure work by samples of this event, or `none`\n"
	"                           (default: instructions, where there are hardware counters)\n"
	"\n"
	"Experiments, which run the program again, with its output discarded:\n"
	"      --simulate           estimate cold caches by a model, for threads that never warm up\n"
	"      --compare            time it with long time slices, and on fewer CPUs\n"
	"      --cpus N[,N...]      how many CPUs to compare with (default: half)\n"
	"      --setting NAME=VALUE also time it with this in its environment; may be repeated\n"
	"      --rounds N           runs of each side (default: 5 to 20, by the program's length)\n"
	"      --prepare COMMAND    a shell command to run, untimed, before each run\n"
	"\n"
	"Names and output:\n"
	"      --debug-dir FOLDER   also look here for debug files\n"
	"      --no-debuginfod      do not ask the servers in $DEBUGINFOD_URLS\n"
	"  -o, --output FILE        where to write (default PROGRAM.sched.hot)\n"
	"  -q, --quiet              leave out the closing answer\n"
	"\n"
	"The exit status is the program's; 125 if hotseat failed, 126 or 127 if it could not start.\n"
	"\n"
	"Examples:\n"
	"  hotseat sched -- xz -T64 -k backup.tar\n"
	"  hotseat sched -p 4242 --duration 30\n"
	"  hotseat sched --compare --cpus 2 --setting OMP_NUM_THREADS=8 -- ./solver\n"
	"  hotseat report --threads xz.sched.hot\n";

enum {
	OPTION_WORK_EVENT = OPTION_AFTER_COMPARE
};

static const struct option long_options[] = {
	RECORDING_LONG_OPTIONS,
	COMPARE_LONG_OPTIONS,
	{"work-event", required_argument, NULL, OPTION_WORK_EVENT},
	{0},
};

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
	recording_arguments_release(&arguments->common);
}

static struct error *parse(int argc, char **argv, struct sched_arguments *out)
{
	for (int option; (option = getopt_long(argc, argv, RECORDING_SHORT_OPTIONS, long_options,
					       NULL)) != -1;) {
		if (option == OPTION_WORK_EVENT) {
			out->work_event = optarg;
			continue;
		}
		struct error *err = is_compare_option(option)
					    ? compare_arguments_apply(&out->compare, option)
					    : recording_apply_option(option, argv, &out->common);
		if (err || out->common.wants_help)
			return err;
	}
	struct error *err = recording_take_program(argc, argv, &out->common);
	if (!err)
		err = work_event_choose(out->work_event, &out->work);
	return err ? err
		   : compare_arguments_finish(&out->compare, &out->common.options, &out->further);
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
	if (recording_ends_early(common, outcome, err, &status) || common->is_quiet)
		return status;
	return recording_closing_status(status, sched_print_closing(common->options.output));
}

static int run(int argc, char **argv)
{
	AUTO(sched_arguments_release)
	struct sched_arguments arguments = {.common = recording_arguments_of(&sched_command)};
	struct error *err = parse(argc, argv, &arguments);
	if (err)
		return message_usage(STATUS_OWN_FAILURE, &sched_command, err);
	if (arguments.common.wants_help)
		return message_help(&sched_command);

	err = recording_find_program(&arguments.common);
	if (err)
		return message_fail_to_start(err);
	int status;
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
	.help = help,
	.run = run,
};
