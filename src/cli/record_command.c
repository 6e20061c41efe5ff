#include "base/draft_file.h"
#include "base/file.h"
#include "cli/message.h"
#include "cli/recording_arguments.h"
#include "cli/recording_output.h"

static const char help[] =
	"Usage: hotseat record [OPTION...] -- PROGRAM [ARGUMENT...]\n"
	"       hotseat record [OPTION...] -p PID\n"
	"\n"
	"Samples whole stacks of any program, its threads and its children. It needs no frame\n"
	"pointers, no rebuild and no privilege.\n"
	"\n"
	"What to sample:\n"
	"  -p, --pid PID            attach to a running process, until it ends or Ctrl-C\n"
	"  -d, --duration TIME      stop sampling after this long: 30, 500ms, 2m\n"
	"  -F, --frequency HZ       samples a second (default 1000; 250 under ptrace)\n"
	"  -e, --event NAME,...     cpu-time (the default), page-faults, minor-faults, major-faults,\n"
	"                           context-switches, cpu-migrations, cycles, instructions,\n"
	"                           cache-references, cache-misses, branches, branch-misses\n"
	"  -c, --period N           sample those other than cpu-time once in N events\n"
	"      --off-cpu            add the time that threads are blocked, by stack\n"
	"      --no-kernel          leave out the kernel even where it may be sampled\n"
	"      --ptrace             sample by stopping threads, as where perf events are denied\n"
	"\n"
	"Names and output:\n"
	"      --debug-dir FOLDER   also look here for debug files\n"
	"      --no-debuginfod      do not ask the servers in $DEBUGINFOD_URLS\n"
	"  -o, --output FILE        where to write (default PROGRAM.record.hot)\n"
	"      --flame FILE.svg     also draw a flame graph\n"
	"  -q, --quiet              leave out the closing table\n"
	"\n"
	"The exit status is the program's; 125 if hotseat failed, 126 or 127 if it could not start.\n"
	"\n"
	"Examples:\n"
	"  hotseat record --flame flame.svg -- sqlite3 shop.db '.read report.sql'\n"
	"  hotseat record -p 4242 --duration 30 --off-cpu\n"
	"  hotseat record -e page-faults -- make -j8\n";

enum {
	OPTION_OFF_CPU = OPTION_OF_COMMAND,
	OPTION_NO_KERNEL,
	OPTION_PTRACE,
	OPTION_FLAME,
};

static const struct option long_options[] = {
	RECORDING_LONG_OPTIONS,
	{"event", required_argument, NULL, 'e'},
	{"period", required_argument, NULL, 'c'},
	{"off-cpu", no_argument, NULL, OPTION_OFF_CPU},
	{"no-kernel", no_argument, NULL, OPTION_NO_KERNEL},
	{"ptrace", no_argument, NULL, OPTION_PTRACE},
	{"flame", required_argument, NULL, OPTION_FLAME},
	{0},
};

struct record_arguments {
	struct recording_arguments common;
	VEC(const struct event_kind *) events;
	const char *flame;
};

static void record_arguments_release(struct record_arguments *arguments)
{
	vec_release(&arguments->events);
	recording_arguments_release(&arguments->common);
}

static struct error *add_events(const char *list, struct record_arguments *out)
{
	AUTO(memory_release) char *copy = string_copy(list);
	char *rest = copy;
	for (const char *name; (name = strsep(&rest, ","));) {
		const struct event_kind *event = NULL;
		struct error *err = event_find(name, &event);
		if (err)
			return err;
		VEC_FOREACH(earlier, &out->events)
			if (*earlier == event)
				return error_new("the event %s is given twice", event->name);
		VEC_PUSH(&out->events, event);
	}
	return NULL;
}

static struct error *apply_option(int option, char **argv, struct record_arguments *out)
{
	struct sampler_options *sampler = &out->common.options.sampler;
	switch (option) {
	case 'e':
		return add_events(optarg, out);
	case 'c':
		return option_parse_positive("-c", INT64_MAX, &sampler->period);
	case OPTION_OFF_CPU:
		sampler->off_cpu = true;
		return NULL;
	case OPTION_NO_KERNEL:
		sampler->wants_kernel = false;
		return NULL;
	case OPTION_PTRACE:
		sampler->prefers_ptrace = true;
		return NULL;
	case OPTION_FLAME:
		out->flame = optarg;
		return NULL;
	default:
		return recording_apply_option(option, argv, &out->common);
	}
}

static struct error *parse(int argc, char **argv, struct record_arguments *out)
{
	struct sampler_options *sampler = &out->common.options.sampler;
	sampler->wants_kernel = true;
	for (int option; (option = getopt_long(argc, argv, RECORDING_SHORT_OPTIONS "e:c:",
					       long_options, NULL)) != -1;) {
		struct error *err = apply_option(option, argv, out);
		if (err || out->common.wants_help)
			return err;
	}
	struct error *err = recording_take_program(argc, argv, &out->common);
	if (err)
		return err;

	if (out->events.count == 0)
		VEC_PUSH(&out->events, event_cpu_time());
	if (sampler->period && out->events.count == 1 && out->events.items[0] == event_cpu_time())
		return error_hint(error_new("-c does not apply to CPU time"), "use -F");
	sampler->events = out->events.items;
	sampler->event_count = out->events.count;
	return NULL;
}

static void announce(const struct record_options *options, struct sampler_method method)
{
	if (method.uses_ptrace && method.note && job_detect().rank == 0)
		message_note("sampling under ptrace, which is slower: %s", method.note);
	recording_announce_attaching(options, "recording");
}

static int record(const struct record_arguments *arguments)
{
	const struct recording_arguments *common = &arguments->common;
	struct record_options options = common->options;
	options.on_ready = announce;
	struct record_outcome outcome;
	struct error *err = record_run(&options, &outcome);
	int status;
	if (recording_ends_early(common, outcome, err, &status))
		return status;
	return recording_closing_status(
		status,
		recording_print_closing(options.output, !common->is_quiet, arguments->flame));
}

static struct error *check_flame(const struct record_arguments *arguments)
{
	const char *program = arguments->common.program;
	struct error *err = program ? option_check_output(arguments->flame, program) : NULL;
	if (err || !arguments->flame)
		return err;
	const char *output = arguments->common.options.output;
	if (output &&
	    (strcmp(output, arguments->flame) == 0 || file_is_same(output, arguments->flame)))
		return error_hint(
			error_new("the flame graph would replace the recording %s", output),
			"give --flame another name");
	if (job_detect().is_parallel)
		return error_hint(
			error_new("the ranks of a job cannot share --flame"),
			"draw it afterwards: hotseat export DIRECTORY --format svg -o OUT");
	AUTO(draft_file_release) struct draft_file draft = {0};
	return draft_file_open(&draft, arguments->flame);
}

static int run(int argc, char **argv)
{
	AUTO(record_arguments_release)
	struct record_arguments arguments = {.common = recording_arguments_of(&record_command)};
	struct error *err = parse(argc, argv, &arguments);
	if (err)
		return message_usage(STATUS_OWN_FAILURE, &record_command, err);
	if (arguments.common.wants_help)
		return message_help(&record_command);

	err = recording_find_program(&arguments.common);
	if (err)
		return message_fail_to_start(err);
	err = check_flame(&arguments);
	if (!err)
		err = recording_open_output(&arguments.common);
	return err ? message_fail(STATUS_OWN_FAILURE, err) : record(&arguments);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample whole stacks of any program, without frame pointers",
	.help = help,
	.run = run,
};
