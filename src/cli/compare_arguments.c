#include "cli/compare_arguments.h"

#include <string.h>

#include "base/text.h"
#include "target/job.h"

enum {
	FEWEST_ROUNDS = 2
};

static struct error *add_cpu_counts(struct option_value value, void *sides)
{
	struct side_request *out = sides;
	AUTO(memory_release) char *copy = string_copy(value.text);
	char *rest = copy;
	for (const char *word; (word = strsep(&rest, ","));) {
		uint64_t count = 0;
		if (!text_parse_count(word, UINT32_MAX, &count) || count == 0)
			return error_hint(
				option_refuse(value, "how many CPUs to use"),
				"write 1, or 2,8; to choose which CPUs, run hotseat under taskset");
		VEC_PUSH(&out->cpu_counts, count);
	}
	return NULL;
}

static struct error *add_setting(struct option_value value, void *settings)
{
	if (*value.text == '=' || !strchr(value.text, '='))
		return option_refuse(value, "NAME=VALUE");
	string_list_add(settings, value.text);
	return NULL;
}

void compare_arguments_offer(struct compare_arguments *arguments, struct command_line *line)
{
	COMMAND_LINE_OFFER(
		line,
		{.help = "Experiments, which run the program again, with its output discarded"},
		{"--simulate", "estimate cold caches by a model, for threads that never warm up",
		 .on = &arguments->simulates},
		{"--compare", .help = "time it with long time slices, and on fewer CPUs"},
		{"--cpus LIST", "how many CPUs to compare with: 1, or 2,8 (default: half)",
		 .take = add_cpu_counts, .context = &arguments->sides},
		{"--setting NAME=VALUE",
		 "also time it with this in its environment; may be repeated", .take = add_setting,
		 .context = &arguments->sides.settings},
		{"--rounds N", "runs of each side (default: 5 to 20, by the program's length)",
		 .number = &arguments->options.rounds, .least = FEWEST_ROUNDS,
		 .most = MAX_TRIAL_ROUNDS},
		{"--prepare COMMAND", "a shell command to run, untimed, before each run",
		 .text = &arguments->prepare});
}

static bool asks_to_compare(const struct command_line *line)
{
	return command_line_has(line, "--compare") || command_line_has(line, "--cpus") ||
	       command_line_has(line, "--setting") || command_line_has(line, "--rounds");
}

static struct error *check_can_repeat(const struct record_options *record, const char *option)
{
	if (!record->argv)
		return error_hint(error_new("a process that is already running cannot be repeated"),
				  "write `hotseat sched %s -- ./program`", option);
	if (record->duration_ns)
		return error_hint(error_new("%s needs whole runs, and takes no --duration", option),
				  "give the program less work");
	if (job_detect().is_parallel)
		return error_hint(error_new("one rank of a job cannot be repeated"),
				  "write `hotseat sched %s -- mpirun ...`", option);
	return NULL;
}

static void show_progress(void *progress, size_t done, size_t total)
{
	if (done == 0)
		progress_hurry(progress);
	if (done < total)
		progress_update(progress,
				"comparing: run %zu of %zu; Ctrl-C keeps the whole rounds",
				done + 1, total);
	else
		progress_end(progress);
}

static void show_simulating(void *progress, bool is_running)
{
	if (!is_running) {
		progress_end(progress);
		return;
	}
	progress_hurry(progress);
	progress_update(progress, "simulating: the program runs again, tens of times slower");
}

static struct error *plan_simulation(struct compare_arguments *arguments,
				     const struct record_options *record, struct further_runs *out)
{
	arguments->simulation = (struct simulate_options){
		.argv = record->argv,
		.debug_folders = record->debug_folders,
		.use_debuginfod = record->use_debuginfod,
		.on_running = show_simulating,
		.context = &arguments->progress,
	};
	out->simulate = &arguments->simulation;
	return check_can_repeat(record, "--simulate");
}

struct error *compare_arguments_finish(struct compare_arguments *arguments,
				       const struct command_line *line,
				       const struct record_options *record,
				       struct further_runs *out)
{
	out->prepare = arguments->prepare;
	arguments->progress = progress_begin();
	struct error *err = arguments->simulates ? plan_simulation(arguments, record, out) : NULL;
	if (err || !asks_to_compare(line))
		return err;
	struct compare_options *options = &arguments->options;
	struct side_offer offer;
	err = check_can_repeat(record, "--compare");
	if (!err)
		err = side_offer_find(&offer);
	if (!err)
		err = sides_plan(&arguments->sides, &offer, &options->plan);
	if (err)
		return err;
	options->argv = record->argv;
	options->on_progress = show_progress;
	options->context = &arguments->progress;
	out->compare = options;
	return NULL;
}

void compare_arguments_release(struct compare_arguments *arguments)
{
	side_request_release(&arguments->sides);
}
