#include "cli/trace_arguments.h"

#include <ctype.h>
#include <getopt.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"
#include "target/job.h"

enum {
	KIB = 1024,
	MIB = KIB * KIB
};
enum {
	DEFAULT_BUFFER_BYTES = MIB,
	/// The ranks of a host share this, down to the next size.
	HOST_BUFFER_BYTES = 16 * MIB,
	LEAST_RANK_BUFFER_BYTES = 128 * KIB,
	LEAST_BUFFER_BYTES = KIB,
	MOST_BUFFER_BYTES = KIB * MIB
};
enum {
	DEFAULT_MAX_WAIT_S = 10,
	LONGEST_MAX_WAIT_S = 1000000
};

#define DEFAULT_BUDGET 0.03
#define LEAST_BUDGET_PERCENT 0.1

enum {
	OPTION_TOP = 256,
	OPTION_FUNCTIONS_FROM,
	OPTION_FIXED,
	OPTION_BUDGET,
	OPTION_NO_SAMPLES,
	OPTION_MODEL,
	OPTION_LAUNCHER,
	OPTION_BUFFER,
	OPTION_MAX_WAIT,
	OPTION_CLOCK,
	OPTION_COUNTERS,
};

static const struct option long_options[] = {
	{"top", required_argument, NULL, OPTION_TOP},
	{"function", required_argument, NULL, 'f'},
	{"functions-from", required_argument, NULL, OPTION_FUNCTIONS_FROM},
	{"exclude", required_argument, NULL, 'x'},
	{"fixed", no_argument, NULL, OPTION_FIXED},
	{"budget", required_argument, NULL, OPTION_BUDGET},
	{"no-samples", no_argument, NULL, OPTION_NO_SAMPLES},
	{"model", required_argument, NULL, OPTION_MODEL},
	{"launcher", no_argument, NULL, OPTION_LAUNCHER},
	{"buffer", required_argument, NULL, OPTION_BUFFER},
	{"max-wait", required_argument, NULL, OPTION_MAX_WAIT},
	{"clock", required_argument, NULL, OPTION_CLOCK},
	{"counters", required_argument, NULL, OPTION_COUNTERS},
	{"output", required_argument, NULL, 'o'},
	{"quiet", no_argument, NULL, 'q'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

static struct error *add_patterns_from(const char *path, struct pattern_set *set)
{
	AUTO(string_list_release) string_list lines = {0};
	struct error *err = file_read_lines(path, &lines);
	if (err)
		return err;
	size_t count_before = set->patterns.count;
	VEC_FOREACH(line, &lines) {
		const char *pattern = text_trim(*line);
		if (*pattern && *pattern != '#')
			pattern_set_add(set, pattern);
	}
	if (set->patterns.count == count_before)
		return error_hint(error_new("%s names no function", path),
				  "write one name or glob a line");
	return NULL;
}

static struct error *parse_buffer_size(const char *text, size_t *out)
{
	char *unit;
	double size = strtod(text, &unit);
	size *= strcasecmp(unit, "k") == 0 ? KIB : strcasecmp(unit, "m") == 0 ? MIB : !*unit;
	if (!(size >= LEAST_BUFFER_BYTES && size <= MOST_BUFFER_BYTES))
		return error_new("--buffer takes a size from 1K to 1024M, not '%s'", text);
	*out = (size_t)size;
	return NULL;
}

static struct error *parse_budget(const char *text, double *out)
{
	double percent;
	if (!text_parse_percent(text, &percent) || percent < LEAST_BUDGET_PERCENT)
		return error_new(
			"--budget takes a share of the run's time from 0.1%% to 100%%, such "
			"as 3%%, not '%s'",
			text);
	*out = percent / 100;
	return NULL;
}

static struct error *parse_max_wait(const char *text, uint64_t *out)
{
	if (!text_parse_duration(text, out))
		return error_new("--max-wait takes a number of seconds, not '%s'", text);
	return NULL;
}

static struct error *parse_clock(const char *text, bool *uses_tsc)
{
	if (strcmp(text, "tsc") != 0 && strcmp(text, "system") != 0)
		return error_new("--clock takes tsc or system, not '%s'", text);
	*uses_tsc = strcmp(text, "tsc") == 0;
	return NULL;
}

static struct error *apply_option(int option, char **argv, struct trace_arguments *out)
{
	switch (option) {
	case OPTION_TOP:
		out->top = optarg;
		return selection_rule_parse(optarg, &out->rule);
	case 'f':
		pattern_set_add(&out->choice.wanted, optarg);
		return NULL;
	case OPTION_FUNCTIONS_FROM:
		return add_patterns_from(optarg, &out->choice.wanted);
	case 'x':
		pattern_set_add(&out->choice.excluded, optarg);
		return NULL;
	case OPTION_FIXED:
		out->is_fixed = true;
		return NULL;
	case OPTION_BUDGET:
		out->has_budget = true;
		return parse_budget(optarg, &out->budget);
	case OPTION_NO_SAMPLES:
		out->takes_samples = false;
		return NULL;
	case OPTION_MODEL:
		out->model = optarg;
		return NULL;
	case OPTION_LAUNCHER:
		out->is_launcher = true;
		return NULL;
	case OPTION_BUFFER:
		return parse_buffer_size(optarg, &out->buffer_bytes);
	case OPTION_MAX_WAIT:
		return parse_max_wait(optarg, &out->max_wait_ns);
	case OPTION_CLOCK:
		return parse_clock(optarg, &out->uses_tsc);
	case OPTION_COUNTERS:
		return counter_choice_add(&out->counters, optarg);
	case 'o':
		out->output = optarg;
		return NULL;
	case 'q':
		out->is_quiet = true;
		return NULL;
	case 'h':
		out->wants_help = true;
		return NULL;
	default:
		return option_error(option, argv);
	}
}

static size_t default_buffer_bytes(void)
{
	size_t rank_count = job_detect().ranks_on_host;
	size_t size = DEFAULT_BUFFER_BYTES;
	while (size * rank_count > HOST_BUFFER_BYTES && size > LEAST_RANK_BUFFER_BYTES)
		size /= 2;
	return size;
}

struct error *trace_arguments_parse(int argc, char **argv, struct trace_arguments *out)
{
	*out = (struct trace_arguments){
		.buffer_bytes = default_buffer_bytes(),
		.budget = DEFAULT_BUDGET,
		.takes_samples = true,
		.max_wait_ns = DEFAULT_MAX_WAIT_S * NS_PER_S,
		.uses_tsc = tick_clock_tsc_is_reliable(),
	};
	for (int option;
	     (option = getopt_long(argc, argv, "+:f:x:o:qh", long_options, NULL)) != -1;) {
		struct error *err = apply_option(option, argv, out);
		if (err)
			return err;
	}
	if (optind == argc && !out->wants_help)
		return error_hint(error_new("there is no program to trace"),
				  "write it after the options: hotseat trace -- ./program");
	out->command = argv + optind;
	return NULL;
}

void trace_arguments_release(struct trace_arguments *arguments)
{
	pattern_set_release(&arguments->choice.wanted);
	pattern_set_release(&arguments->choice.excluded);
}
