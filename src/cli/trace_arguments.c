#include "cli/trace_arguments.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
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

#define DEFAULT_MAX_WAIT_NS (10 * NS_PER_S)
#define DEFAULT_BUDGET 0.03
#define LEAST_BUDGET_PERCENT 0.1

static struct error *add_patterns_from(struct option_value value, void *patterns)
{
	const char *path = value.text;
	struct pattern_set *set = patterns;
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

static struct error *take_top(struct option_value value, void *context)
{
	struct trace_arguments *arguments = context;
	arguments->top = value.text;
	return selection_rule_parse(value.text, &arguments->rule);
}

static struct error *take_budget(struct option_value value, void *context)
{
	struct trace_arguments *arguments = context;
	double percent;
	if (!text_parse_percent(value.text, &percent) || percent < LEAST_BUDGET_PERCENT ||
	    percent > 100)
		return option_refuse(value,
				     "a share of the run's time from 0.1%% to 100%%, such as 3%%");
	arguments->budget = percent / 100;
	arguments->has_budget = true;
	return NULL;
}

static struct error *take_clock(struct option_value value, void *uses_tsc)
{
	if (strcmp(value.text, "tsc") != 0 && strcmp(value.text, "system") != 0)
		return option_refuse(value, "tsc or system");
	*(bool *)uses_tsc = strcmp(value.text, "tsc") == 0;
	return NULL;
}

static struct error *add_counters(struct option_value value, void *counters)
{
	return counter_choice_add(counters, value.text);
}

static size_t default_buffer_bytes(void)
{
	size_t rank_count = job_detect().ranks_on_host;
	size_t size = DEFAULT_BUFFER_BYTES;
	while (size * rank_count > HOST_BUFFER_BYTES && size > LEAST_RANK_BUFFER_BYTES)
		size /= 2;
	return size;
}

void trace_arguments_offer(struct command_line *line, struct trace_arguments *out)
{
	*out = (struct trace_arguments){
		.buffer_bytes = default_buffer_bytes(),
		.budget = DEFAULT_BUDGET,
		.takes_samples = true,
		.max_wait_ns = DEFAULT_MAX_WAIT_NS,
		.uses_tsc = tick_clock_tsc_is_reliable(),
	};
	COMMAND_LINE_OFFER(
		line, {.help = "Choosing functions"},
		{"--top N|P%", "trace this many of the predicted functions (default: 10%)",
		 .take = take_top, .context = out},
		{"-f, --function GLOB",
		 "trace these instead, or as well if --top is given; works on any "
		 "program with symbols. GLOB@MODULE names one library",
		 .patterns = &out->choice.wanted},
		{"--functions-from FILE", "read such globs, one a line", .take = add_patterns_from,
		 .context = &out->choice.wanted},
		{"-x, --exclude GLOB", "never trace these", .patterns = &out->choice.excluded},
		{"--budget P%",
		 "how much time measuring may add (default: 3%). Functions from -f "
		 "are kept whatever they cost, unless this is given",
		 .take = take_budget, .context = out},
		{"--fixed", "keep the selection for the whole run, so all counts are complete",
		 .on = &out->is_fixed},
		{"--no-samples", "do not sample: no CPU times, and no function is added",
		 .off = &out->takes_samples},
		{"--model FILE", "predict with this model, not the built-in one",
		 .text = &out->model},
		{"--launcher", "PROGRAM only starts or loads the code to trace",
		 .on = &out->is_launcher});
	COMMAND_LINE_OFFER(line, {.help = "Recording"},
			   {"--counters LIST",
			    "count these in each call: cycles, instructions, cache-misses, "
			    "page-faults, context-switches, cpu-time and others",
			    .take = add_counters, .context = &out->counters},
			   {"--buffer SIZE", "each thread's buffer (default: 1M)",
			    .size_bytes = &out->buffer_bytes, .least = LEAST_BUFFER_BYTES,
			    .most = MOST_BUFFER_BYTES},
			   {"--max-wait TIME",
			    "how long a thread with a full buffer waits before it drops events "
			    "(default: 10s)",
			    .duration_ns = &out->max_wait_ns},
			   {"--clock tsc|system", "the default is tsc where the kernel trusts it",
			    .take = take_clock, .context = &out->uses_tsc});
	measured_run_offer_options(&out->measured, line);
}

struct error *trace_arguments_settle(const struct command_line *line,
				     struct trace_arguments *arguments)
{
	if (arguments->is_fixed)
		command_line_warn_if_given(line, "--budget", "with --fixed");
	return measured_run_take_program(&arguments->measured, line);
}

void trace_arguments_release(struct trace_arguments *arguments)
{
	measured_run_release(&arguments->measured);
	pattern_set_release(&arguments->choice.wanted);
	pattern_set_release(&arguments->choice.excluded);
}
