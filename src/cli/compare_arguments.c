#include "cli/compare_arguments.h"

#include <string.h>

#include "base/text.h"
#include "target/job.h"

enum {
	FEWEST_ROUNDS = 2
};

static struct error *add_cpu_counts(const char *list, struct side_request *out)
{
	AUTO(memory_release) char *copy = string_copy(list);
	char *rest = copy;
	for (const char *word; (word = strsep(&rest, ","));) {
		uint64_t count = 0;
		if (!text_parse_count(word, UINT32_MAX, &count) || count == 0)
			return error_hint(
				error_new("--cpus takes how many CPUs to use, not '%s'", list),
				"write 1, or 2,8; to choose which CPUs, run hotseat under taskset");
		VEC_PUSH(&out->cpu_counts, count);
	}
	return NULL;
}

static struct error *add_setting(const char *setting, struct side_request *out)
{
	if (*setting == '=' || !strchr(setting, '='))
		return error_new("--setting takes NAME=VALUE, not '%s'", setting);
	string_list_add(&out->settings, setting);
	return NULL;
}

static struct error *parse_rounds(const char *word, size_t *out)
{
	uint64_t rounds = 0;
	if (!text_parse_count(word, MAX_TRIAL_ROUNDS, &rounds) || rounds < FEWEST_ROUNDS)
		return error_new("--rounds takes a number from %d to %s, not '%s'", FEWEST_ROUNDS,
				 text_count(MAX_TRIAL_ROUNDS).text, word);
	*out = rounds;
	return NULL;
}

struct error *compare_arguments_apply(struct compare_arguments *arguments, int option)
{
	arguments->is_wanted |= option != OPTION_PREPARE && option != OPTION_SIMULATE;
	switch (option) {
	case OPTION_CPUS:
		return add_cpu_counts(optarg, &arguments->sides);
	case OPTION_SETTING:
		return add_setting(optarg, &arguments->sides);
	case OPTION_ROUNDS:
		return parse_rounds(optarg, &arguments->options.rounds);
	case OPTION_PREPARE:
		arguments->prepare = optarg;
		return NULL;
	case OPTION_SIMULATE:
		arguments->simulates = true;
		return NULL;
	default:
		return NULL;
	}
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
				       const struct record_options *record,
				       struct further_runs *out)
{
	out->prepare = arguments->prepare;
	arguments->progress = progress_begin();
	struct error *err = arguments->simulates ? plan_simulation(arguments, record, out) : NULL;
	if (err || !arguments->is_wanted)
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
