/// Usage: simulate_turns PROGRAM [ARGUMENT...]. Counts a program whose threads take turns on
/// simulated caches of a fixed shape. A line from beyond the second level costs 1 ps if it is
/// streamed and otherwise 1,000, and all else is free. Prints a line for each function with a cost:
/// its name, that cost, and whether the misses of its dearest instruction overlap.
#include <math.h>
#include <stdio.h>

#include "count/count.h"
#include "profile/simulated.h"
#include "sched/miss_overlap.h"
#include "sched/refill.h"

static const char *overlap_of(struct overlap_finder *finder, uint32_t function)
{
	static const char *const names[] = {
		[OVERLAP_FULL] = "full", [OVERLAP_NONE] = "none", [OVERLAP_UNKNOWN] = "unknown"};
	struct metric_id metric = profile_find_metric(finder->profile, METRIC_REFILL_CHAINED);
	struct site_id dearest = {0};
	uint64_t most = 0;
	for (struct site_id site = {0}; site.index < finder->profile->sites.count; site.index++) {
		uint64_t cost = value_grid_get(&finder->costs->own, site.index, metric);
		if (site_function(finder->profile, site).index == function && cost > most) {
			dearest = site;
			most = cost;
		}
	}
	return names[overlap_find(finder, dearest)];
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	struct refill_prices prices = {0};
	for (int level = REFILL_OUTER; level < REFILL_LEVEL_COUNT; level++)
		prices.alone[level] = prices.together[level] = prices.abandoned[level] =
			(struct refill_price){{1, 1000, 1000}};
	struct simulation_options simulation = {
		.simulates_caches = true,
		.turn_prices = &prices,
		.caches[CACHE_LL] = {256 << 10, 32, REFILL_LINE_BYTES},
	};
	struct count_options options = {.argv = argv + 1,
					.program = argv[1],
					.output = "/dev/null",
					.simulation = &simulation};
	AUTO(profile_release) struct profile profile = {0};
	AUTO(cost_set_release) struct cost_set costs = {0};
	struct count_outcome outcome;
	if (count_run(&options, &profile, &costs, &outcome) || outcome.exit_status != 0)
		return 1;

	AUTO(refill_sums_release) struct refill_sums sums = refill_add_up(&profile, &costs);
	AUTO(overlap_finder_release)
	struct overlap_finder finder = {.profile = &profile, .costs = &costs};
	for (uint32_t i = 0; i < profile.functions.count; i++)
		if (sums.likely_s.items[i] > 0)
			printf("%s %ld %s\n", profile.functions.items[i].name,
			       lround(sums.likely_s.items[i] * 1e12), overlap_of(&finder, i));
	return 0;
}
