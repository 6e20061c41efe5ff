#include "analysis/fractions.h"

#include <string.h>
#include <sys/param.h>

#include "profile/costs.h"
#include "profile/format.h"
#include "profile/imported.h"

static bool differ_only_in_decimals(const struct metric *a, const struct metric *b)
{
	return strcmp(a->name, b->name) == 0 && metric_decimals(a) != metric_decimals(b) &&
	       strcmp(metric_shown_unit(a), metric_shown_unit(b)) == 0;
}

/// The most that leave room for another metric's values beside its own.
static unsigned most_decimals(const struct stack_set *stacks, uint32_t metric)
{
	double sum = 0;
	VEC_FOREACH(weight, &stacks->weights)
		sum += weight->metric.index == metric ? (double)weight->value : 0;
	sum /= (double)metric_divisor(&stacks->profile.metrics.items[metric]);
	unsigned decimals = MAX_DECIMALS;
	while (decimals > 0 && sum * (double)power_of_ten(decimals) > (double)MAX_WEIGHT_SUM / 2)
		decimals--;
	return decimals;
}

static void rescale(struct stack_set *stacks, uint32_t metric, unsigned decimals)
{
	struct metric *definition = &stacks->profile.metrics.items[metric];
	uint64_t old = metric_divisor(definition);
	definition->unit = unit_of_decimals(decimals);
	VEC_FOREACH(weight, &stacks->weights) {
		if (weight->metric.index != metric)
			continue;
		weight->value =
			((unsigned __int128)weight->value * power_of_ten(decimals) + old / 2) / old;
		// What has fractions is no number of samples, whatever one of the files suggested.
		weight->samples = 0;
	}
}

static bool match(struct stack_set *first, uint32_t first_metric, struct stack_set *second,
		  uint32_t second_metric)
{
	const struct metric *a = &first->profile.metrics.items[first_metric];
	const struct metric *b = &second->profile.metrics.items[second_metric];
	// The costs of a count are not among the weights.
	if (!differ_only_in_decimals(a, b) || profile_is_count(&first->profile) ||
	    profile_is_count(&second->profile))
		return false;
	unsigned most =
		MIN(most_decimals(first, first_metric), most_decimals(second, second_metric));
	unsigned decimals = MIN(MAX(metric_decimals(a), metric_decimals(b)), most);
	rescale(first, first_metric, decimals);
	rescale(second, second_metric, decimals);
	return true;
}

static void move_weights(struct stack_set *stacks, uint32_t from, uint32_t to)
{
	VEC_FOREACH(weight, &stacks->weights) {
		if (weight->metric.index == from)
			weight->metric.index = to;
		else if (weight->metric.index > from)
			weight->metric.index--;
	}
	struct metric *metrics = stacks->profile.metrics.items;
	memmove(metrics + from, metrics + from + 1,
		(--stacks->profile.metrics.count - from) * sizeof(*metrics));
}

void stack_set_join_fractions(struct stack_set *stacks)
{
	const struct profile *profile = &stacks->profile;
	for (uint32_t later = profile->metrics.count; later-- > 0;) {
		const struct metric *metric = &profile->metrics.items[later];
		uint32_t first = profile_find_metric(profile, metric->name).index;
		if (first == later)
			continue;
		// An earlier step may have given the first one just these decimals.
		if (strcmp(profile->metrics.items[first].unit, metric->unit) == 0 ||
		    match(stacks, first, stacks, later))
			move_weights(stacks, later, first);
	}
}

void stack_sets_match_fractions(struct stack_set *first, struct stack_set *second)
{
	for (uint32_t i = 0; i < first->profile.metrics.count; i++) {
		struct metric_id other =
			profile_find_metric(&second->profile, first->profile.metrics.items[i].name);
		if (other.index != NO_INDEX)
			match(first, i, second, other.index);
	}
}
