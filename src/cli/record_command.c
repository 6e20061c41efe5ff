#include "base/draft_file.h"
#include "base/file.h"
#include "cli/message.h"
#include "cli/output_path.h"
#include "cli/recording_arguments.h"
#include "cli/recording_output.h"

struct record_arguments {
	struct recording_arguments common;
	VEC(const struct event_kind *) events;
	const char *flame;
};

static void record_arguments_release(struct record_arguments *arguments)
{
	vec_release(&arguments->events);
	measured_run_release(&arguments->common.measured);
}

static struct error *add_events(struct option_value value, void *arguments)
{
	struct record_arguments *out = arguments;
	AUTO(memory_release) char *copy = string_copy(value.text);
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

static void offer_options(struct command_line *line, struct record_arguments *out)
{
	struct sampler_options *sampler = &out->common.options.sampler;
	sampler->wants_kernel = true;
	COMMAND_LINE_OFFER(line, {.help = "What to sample"});
	recording_offer_options(&out->common, line,
				"samples a second (default: 1000; 250 under ptrace)");
	COMMAND_LINE_OFFER(line,
			   {"-e, --event LIST",
			    "cpu-time (the default), page-faults, minor-faults, major-faults, "
			    "context-switches, cpu-migrations, cycles, instructions, "
			    "cache-references, cache-misses, branches or branch-misses",
			    .take = add_events, .context = out},
			   {"-c, --every N", "sample those other than cpu-time once in N events",
			    .number = &sampler->period, .least = 1, .most = INT64_MAX},
			   {"--off-cpu", "add the time that threads are blocked, by stack",
			    .on = &sampler->off_cpu},
			   {"--no-kernel", "leave out the kernel even where it may be sampled",
			    .off = &sampler->wants_kernel},
			   {"--ptrace",
			    "sample by stopping threads, as where perf events are denied",
			    .on = &sampler->prefers_ptrace});
	measured_run_offer_options(&out->common.measured, line);
	COMMAND_LINE_OFFER(line, {"--flame FILE", "also draw a flame graph, as SVG",
				  .take = output_path_take, .context = &out->flame});
}

static struct error *settle(const struct command_line *line, struct record_arguments *out)
{
	struct sampler_options *sampler = &out->common.options.sampler;
	if (out->events.count == 0)
		VEC_PUSH(&out->events, event_cpu_time());
	if (sampler->period && out->events.count == 1 && out->events.items[0] == event_cpu_time())
		return error_hint(error_new("--every does not apply to CPU time"), "use -F");
	sampler->events = out->events.items;
	sampler->event_count = out->events.count;

	bool goes_by_time = !sampler->period || sampler->off_cpu;
	VEC_FOREACH(event, &out->events)
		goes_by_time |= *event == event_cpu_time();
	if (!goes_by_time)
		command_line_warn_if_given(line, "--frequency", "on events that --every counts");
	return recording_take_subject(&out->common, line);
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
	return recording_closing_status(status, recording_print_closing(options.output,
									!common->measured.is_quiet,
									arguments->flame));
}

static struct error *check_flame(const struct record_arguments *arguments)
{
	const char *program = arguments->common.measured.program;
	struct error *err = program ? output_path_spare_program(arguments->flame, program) : NULL;
	if (err || !arguments->flame)
		return err;
	const char *output = arguments->common.measured.chosen_output;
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

static int run(char **argv)
{
	AUTO(record_arguments_release) struct record_arguments arguments = {0};
	AUTO(command_line_release) struct command_line line = {.command = &record_command};
	offer_options(&line, &arguments);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &arguments);
	if (err)
		return message_usage(&record_command, err);

	if (!measured_run_find_program(&arguments.common.measured, &status))
		return status;
	err = check_flame(&arguments);
	if (!err)
		err = recording_open_output(&arguments.common);
	return err ? message_fail(STATUS_OWN_FAILURE, err) : record(&arguments);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample whole stacks of any program, without frame pointers",
	.usage = "hotseat record [OPTION...] -- PROGRAM [ARGUMENT...]\n"
		 "hotseat record [OPTION...] -p PID\n",
	.description =
		"Samples whole stacks of any program, its threads and its children. It needs no "
		"frame pointers, no rebuild and no privilege.\n",
	.exit_status = MEASURED_RUN_EXIT_STATUS,
	.examples = "hotseat record --flame flame.svg -- sqlite3 shop.db '.read report.sql'\n"
		    "hotseat record -p 4242 --duration 30 --off-cpu\n"
		    "hotseat record -e page-faults -- make -j8\n",
	.runs_program = true,
	.run = run,
};
