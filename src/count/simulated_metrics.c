#include "count/simulated_metrics.h"

#include "profile/simulated.h"

/// An instruction takes one cycle, and these come on top.
enum {
	FIRST_LEVEL_MISS_CYCLES = 10,
	LAST_LEVEL_MISS_CYCLES = 100,
	MISPREDICTION_CYCLES = 10,
};

enum simulator {
	CACHES = 1 << 0,
	BRANCHES = 1 << 1,
	TURNS = 1 << 2,
};

struct simulated_metric {
	const char *name;
	/// It is there if any of these is on.
	unsigned simulators;
	/// It is a fact of the program, whatever the models.
	bool is_exact;
	uint8_t weights[EVENT_COUNT];
	uint8_t instruction_weight;
};

/// The sums come first, and then the events in the order in which Callgrind has them.
static const struct simulated_metric metrics[] = {
	{METRIC_CYCLES, CACHES | BRANCHES,
	 .weights = {[EVENT_I1_MISSES] = FIRST_LEVEL_MISS_CYCLES,
		     [EVENT_D1_READ_MISSES] = FIRST_LEVEL_MISS_CYCLES,
		     [EVENT_D1_WRITE_MISSES] = FIRST_LEVEL_MISS_CYCLES,
		     [EVENT_LL_INSTRUCTION_MISSES] = LAST_LEVEL_MISS_CYCLES,
		     [EVENT_LL_READ_MISSES] = LAST_LEVEL_MISS_CYCLES,
		     [EVENT_LL_WRITE_MISSES] = LAST_LEVEL_MISS_CYCLES,
		     [EVENT_BRANCH_MISSES] = MISPREDICTION_CYCLES,
		     [EVENT_INDIRECT_MISSES] = MISPREDICTION_CYCLES},
	 .instruction_weight = 1},
	{METRIC_D1_MISSES, CACHES,
	 .weights = {[EVENT_D1_READ_MISSES] = 1, [EVENT_D1_WRITE_MISSES] = 1}},
	{METRIC_LL_MISSES, CACHES,
	 .weights = {[EVENT_LL_INSTRUCTION_MISSES] = 1,
		     [EVENT_LL_READ_MISSES] = 1,
		     [EVENT_LL_WRITE_MISSES] = 1}},
	{METRIC_MISPREDICTIONS, BRANCHES,
	 .weights = {[EVENT_BRANCH_MISSES] = 1, [EVENT_INDIRECT_MISSES] = 1}},

	{METRIC_DATA_READS, CACHES, .is_exact = true, .weights[EVENT_DATA_READS] = 1},
	{METRIC_DATA_WRITES, CACHES, .is_exact = true, .weights[EVENT_DATA_WRITES] = 1},
	{METRIC_I1_MISSES, CACHES, .weights[EVENT_I1_MISSES] = 1},
	{METRIC_D1_READ_MISSES, CACHES, .weights[EVENT_D1_READ_MISSES] = 1},
	{METRIC_D1_WRITE_MISSES, CACHES, .weights[EVENT_D1_WRITE_MISSES] = 1},
	{METRIC_LL_INSTRUCTION_MISSES, CACHES, .weights[EVENT_LL_INSTRUCTION_MISSES] = 1},
	{METRIC_LL_READ_MISSES, CACHES, .weights[EVENT_LL_READ_MISSES] = 1},
	{METRIC_LL_WRITE_MISSES, CACHES, .weights[EVENT_LL_WRITE_MISSES] = 1},
	{METRIC_BRANCHES, BRANCHES, .is_exact = true, .weights[EVENT_BRANCHES] = 1},
	{METRIC_BRANCH_MISSES, BRANCHES, .weights[EVENT_BRANCH_MISSES] = 1},
	{METRIC_INDIRECT_BRANCHES, BRANCHES, .is_exact = true,
	 .weights[EVENT_INDIRECT_BRANCHES] = 1},
	{METRIC_INDIRECT_MISSES, BRANCHES, .weights[EVENT_INDIRECT_MISSES] = 1},

	{METRIC_REFILL_OVERLAPPED, TURNS,
	 .weights =
		 {[EVENT_I1_MISSES] = 1, [EVENT_D1_READ_MISSES] = 1, [EVENT_D1_WRITE_MISSES] = 1}},
	{METRIC_REFILL_CHAINED, TURNS,
	 .weights = {[EVENT_LL_INSTRUCTION_MISSES] = 1,
		     [EVENT_LL_READ_MISSES] = 1,
		     [EVENT_LL_WRITE_MISSES] = 1}},
};

static bool is_wanted(const struct simulated_metric *metric,
		      const struct simulation_options *options)
{
	if (options->turn_prices)
		return metric->simulators & TURNS;
	return metric->simulators & ((options->simulates_caches ? CACHES : 0) |
				     (options->simulates_branches ? BRANCHES : 0));
}

static void describe_cycles(const struct simulation_options *options, struct profile *profile)
{
	AUTO(buffer_release) struct buffer formula = {0};
	buffer_puts(&formula, METRIC_INSTRUCTIONS);
	if (options->simulates_caches)
		buffer_printf(&formula,
			      " + %d * (" METRIC_I1_MISSES " + " METRIC_D1_MISSES
			      ") + %d * " METRIC_LL_MISSES,
			      FIRST_LEVEL_MISS_CYCLES, LAST_LEVEL_MISS_CYCLES);
	if (options->simulates_branches)
		buffer_printf(&formula, " + %d * " METRIC_MISPREDICTIONS, MISPREDICTION_CYCLES);
	if (options->simulates_caches || options->simulates_branches)
		profile_set_text(profile, FACT_CYCLE_MODEL, buffer_text(&formula));
}

void simulated_metrics_define(const struct simulation_options *options, struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++)
		if (is_wanted(&metrics[i], options))
			profile_add_metric(profile,
					   (struct metric){metrics[i].name, UNIT_COUNT,
							   metrics[i].is_exact ? BASIS_EXACT
									       : BASIS_ESTIMATED});
	describe_cycles(options, profile);
}

void simulated_metrics_add_costs(const struct simulation_options *options, struct cost place,
				 uint64_t instructions, const struct event_counts *events,
				 cost_list *out)
{
	uint64_t values[ARRAY_LENGTH(metrics)] = {0};
	// Most instructions have only one or two kinds of event.
	for (int event = 0; event < EVENT_COUNT; event++)
		for (size_t i = 0; events->of[event] && i < ARRAY_LENGTH(metrics); i++)
			values[i] += metrics[i].weights[event] * events->of[event];

	place.metric.index = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
		if (!is_wanted(&metrics[i], options))
			continue;
		place.metric.index++;
		place.value = values[i] + metrics[i].instruction_weight * instructions;
		if (place.value > 0)
			VEC_PUSH(out, place);
	}
}
