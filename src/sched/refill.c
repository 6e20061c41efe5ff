#include "sched/refill.h"

#include <math.h>

#include "profile/simulated.h"
#include "sched/miss_overlap.h"

static struct refill_time time_of_site(struct overlap_finder *finder, struct site_id site,
				       double overlapped_s, double chained_s)
{
	switch (overlapped_s == chained_s ? OVERLAP_FULL : overlap_find(finder, site)) {
	case OVERLAP_FULL:
		return (struct refill_time){overlapped_s, overlapped_s, overlapped_s};
	case OVERLAP_NONE:
		return (struct refill_time){chained_s, chained_s, chained_s};
	default:
		return (struct refill_time){(overlapped_s + chained_s) / 2,
					    fmin(overlapped_s, chained_s),
					    fmax(overlapped_s, chained_s)};
	}
}

struct refill_sums refill_add_up(const struct profile *profile, const struct cost_set *costs)
{
	struct metric_id instructions = profile_find_metric(profile, METRIC_INSTRUCTIONS);
	struct metric_id overlapped = profile_find_metric(profile, METRIC_REFILL_OVERLAPPED);
	struct metric_id chained = profile_find_metric(profile, METRIC_REFILL_CHAINED);
	AUTO(overlap_finder_release)
	struct overlap_finder finder = {.profile = profile, .costs = costs};
	struct refill_sums sums = {0};
	if (profile->functions.count == 0)
		return sums;
	for (size_t i = 0; i < profile->functions.count; i++)
		VEC_PUSH(&sums.likely_s, 0);

	for (struct site_id site = {0}; site.index < profile->sites.count; site.index++) {
		sums.instructions += value_grid_get(&costs->own, site.index, instructions);
		struct refill_time time = time_of_site(
			&finder, site,
			(double)value_grid_get(&costs->own, site.index, overlapped) * S_PER_PS,
			(double)value_grid_get(&costs->own, site.index, chained) * S_PER_PS);
		sums.total.likely_s += time.likely_s;
		sums.total.least_s += time.least_s;
		sums.total.most_s += time.most_s;
		sums.likely_s.items[site_function(profile, site).index] += time.likely_s;
	}
	return sums;
}

void refill_sums_release(struct refill_sums *sums)
{
	vec_release(&sums->likely_s);
}
