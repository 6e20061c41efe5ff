#include <getopt.h>
#include <limits.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/job_output.h"
#include "cli/message.h"
#include "cli/recording_output.h"
#include "record/record.h"

/// The kernel's timers fire at most every 10 microseconds.
enum {
	HIGHEST_FREQUENCY_HZ = 100000
};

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
	OPTION_OFF_CPU = 256,
	OPTION_NO_KERNEL,
	OPTION_PTRACE,
	OPTION_DEBUG_DIR,
	OPTION_NO_DEBUGINFOD,
	OPTION_FLAME,
};

static const struct option long_options[] = {
	{"pid", required_argument, NULL, 'p'},
	{"duration", required_argument, NULL, 'd'},
	{"frequency", required_argument, NULL, 'F'},
	{"event", required_argument, NULL, 'e'},
	{"period", required_argument, NULL, 'c'},
	{"off-cpu", no_argument, NULL, OPTION_OFF_CPU},
	{"no-kernel", no_argument, NULL, OPTION_NO_KERNEL},
	{"ptrace", no_argument, NULL, OPTION_PTRACE},
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
	{"no-debuginfod", no_argument, NULL, OPTION_NO_DEBUGINFOD},
	{"output", required_argument, NULL, 'o'},
	{"flame", required_argument, NULL, OPTION_FLAME},
	{"quiet", no_argument, NULL, 'q'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

struct record_arguments {
	struct record_options options;
	VEC(const struct event_kind *) events;
	string_list debug_folders;
	const char *flame;
	bool is_quiet;
	bool wants_help;
};

static void record_arguments_release(struct record_arguments *arguments)
{
	vec_release(&arguments->events);
	string_list_release(&arguments->debug_folders);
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

static struct error *parse_positive(const char *option, uint64_t limit, uint64_t *out)
{
	if (!text_parse_count(optarg, limit, out) || *out == 0)
		return error_new("%s takes a number from 1 to %s, not '%s'", option,
				 text_count(limit).text, optarg);
	return NULL;
}

static struct error *apply_sampling_option(int option, char **argv, struct sampler_options *out)
{
	uint64_t number = 0;
	struct error *err = NULL;
	switch (option) {
	case 'p':
		err = parse_positive("-p", INT_MAX, &number);
		out->pid = (pid_t)number;
		return err;
	case 'F':
		err = parse_positive("-F", HIGHEST_FREQUENCY_HZ, &number);
		out->frequency_hz = (uint32_t)number;
		return err;
	case 'c':
		return parse_positive("-c", INT64_MAX, &out->period);
	case OPTION_OFF_CPU:
		out->off_cpu = true;
		return NULL;
	case OPTION_NO_KERNEL:
		out->wants_kernel = false;
		return NULL;
	case OPTION_PTRACE:
		out->prefers_ptrace = true;
		return NULL;
	default:
		return option_error(option, argv);
	}
}

static struct error *apply_option(int option, char **argv, struct record_arguments *out)
{
	switch (option) {
	case 'd':
		if (!text_parse_duration(optarg, &out->options.duration_ns) ||
		    out->options.duration_ns == 0)
			return error_new(
				"--duration takes a time such as 30, 500ms or 2m, not '%s'",
				optarg);
		return NULL;
	case 'e':
		return add_events(optarg, out);
	case OPTION_DEBUG_DIR:
		string_list_add(&out->debug_folders, optarg);
		return NULL;
	case OPTION_NO_DEBUGINFOD:
		out->options.use_debuginfod = false;
		return NULL;
	case 'o':
		out->options.output = optarg;
		return NULL;
	case OPTION_FLAME:
		out->flame = optarg;
		return NULL;
	case 'q':
		out->is_quiet = true;
		return NULL;
	case 'h':
		out->wants_help = true;
		return NULL;
	default:
		return apply_sampling_option(option, argv, &out->options.sampler);
	}
}

static struct error *parse(int argc, char **argv, struct record_arguments *out)
{
	struct record_options *options = &out->options;
	for (int option;
	     (option = getopt_long(argc, argv, "+:p:d:F:e:c:o:qh", long_options, NULL)) != -1;) {
		struct error *err = apply_option(option, argv, out);
		if (err || out->wants_help)
			return err;
	}
	if (optind == argc && !options->sampler.pid)
		return error_hint(error_new("there is no program to record"),
				  "write `hotseat record -- ./program`, or attach with -p PID");
	if (optind < argc && options->sampler.pid)
		return error_hint(error_new("-p and a program cannot be given together"),
				  "to attach for a while, write -p PID --duration SECONDS");

	if (out->events.count == 0)
		VEC_PUSH(&out->events, event_cpu_time());
	if (options->sampler.period && out->events.count == 1 &&
	    out->events.items[0] == event_cpu_time())
		return error_hint(error_new("-c does not apply to CPU time"), "use -F");
	options->argv = optind < argc ? argv + optind : NULL;
	options->sampler.events = out->events.items;
	options->sampler.event_count = out->events.count;
	options->debug_folders = out->debug_folders.items;
	return NULL;
}

/// The caller frees it.
static char *default_output(const struct record_options *options)
{
	struct task_status status = {.name = "process"};
	if (!options->argv)
		proc_task_status(options->sampler.pid, 0, &status);
	return string_format("%s.record.hot",
			     path_base_name(options->argv ? options->argv[0] : status.name));
}

static void announce(const struct record_options *options, struct sampler_method method)
{
	if (method.uses_ptrace && method.note && job_detect().rank == 0)
		message_note("sampling under ptrace, which is slower: %s", method.note);
	if (!options->argv && !options->duration_ns)
		message_note("recording process %d until it ends, or until Ctrl-C",
			     options->sampler.pid);
}

static int record(const struct record_arguments *arguments, const struct job_output *output)
{
	struct record_outcome outcome;
	struct error *err = record_run(&arguments->options, &outcome);
	if (outcome.stage == RECORD_NOT_BEGUN)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (outcome.stage == RECORD_START_FAILED)
		return message_fail_to_start(err);
	if (err)
		return message_fail_cut_short(outcome.exit_status, err);
	if (output->job.is_parallel) {
		job_output_close(output, NULL, outcome.exit_status, arguments->is_quiet);
		return outcome.exit_status;
	}

	err = recording_print_closing(arguments->options.output, !arguments->is_quiet,
				      arguments->flame);
	if (err)
		return message_fail(outcome.exit_status ? outcome.exit_status : STATUS_OWN_FAILURE,
				    err);
	return outcome.exit_status;
}

/// `program` is NULL if hotseat attaches.
static struct error *check_outputs(const struct record_arguments *arguments, const char *program)
{
	struct error *err =
		program ? option_check_output(arguments->options.output, program) : NULL;
	if (!err && program)
		err = option_check_output(arguments->flame, program);
	if (err || !arguments->flame)
		return err;
	const char *output = arguments->options.output;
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
	struct record_arguments arguments = {
		.options = {.sampler.wants_kernel = true,
			    .use_debuginfod = true,
			    .on_ready = announce},
	};
	struct error *err = parse(argc, argv, &arguments);
	if (err)
		return message_usage(STATUS_OWN_FAILURE, &record_command, err);
	if (arguments.wants_help)
		return message_help(&record_command);

	// A mistyped name should not cost the previous recording its place.
	AUTO(memory_release) char *path = NULL;
	err = arguments.options.argv ? process_find(arguments.options.argv[0], &path) : NULL;
	if (err)
		return message_fail_to_start(err);

	err = check_outputs(&arguments, path);
	if (err)
		return message_fail(STATUS_OWN_FAILURE, err);

	AUTO(memory_release) char *output = default_output(&arguments.options);
	AUTO(job_output_release) struct job_output job_output;
	err = job_output_open(arguments.options.output ? arguments.options.output : output,
			      &job_output);
	arguments.options.output = job_output.path;
	return err ? message_fail(STATUS_OWN_FAILURE, err) : record(&arguments, &job_output);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample whole stacks of any program, without frame pointers",
	.help = help,
	.run = run,
};
