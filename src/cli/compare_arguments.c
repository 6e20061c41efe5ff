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
	arguments->is_wanted |= option != OPTION_PREPARE;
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
	default:
		return NULL;
	}
}

static struct error *check_can_repeat(const struct record_options *record)
{
	if (!record->argv)
		return error_hint(error_new("a process that is already running cannot be repeated"),
				  "write `hotseat sched --compare -- ./program`");
	if (record->duration_ns)
		return error_hint(error_new("--compare times whole runs, and takes no --duration"),
				  "give the program less work");
	if (job_detect().is_parallel)
		return error_hint(error_new("one rank of a job cannot be repeated"),
				  "write `hotseat sched --compare -- mpirun ...`");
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

struct error *compare_arguments_finish(struct compare_arguments *arguments,
				       const struct record_options *record,
				       struct further_runs *out)
{
	out->prepare = arguments->prepare;
	if (!arguments->is_wanted)
		return NULL;
	struct compare_options *options = &arguments->options;
	struct side_offer offer;
	struct error *err = check_can_repeat(record);
	if (!err)
		err = side_offer_find(&offer);
	if (!err)
		err = sides_plan(&arguments->sides, &offer, &options->plan);
	if (err)
		return err;
	arguments->progress = progress_begin();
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
