#include "trace/budget.h"

#include <math.h>

#include "base/clock.h"

/// Of the budget. The rest is for the estimates' errors.
#define USABLE_SHARE 0.8
/// Calls get this much of the budget even while upkeep takes it all.
#define LEAST_SHARE_FOR_CALLS 0.1
/// Functions with long calls may take this much of it.
#define SHARE_FOR_LONG_CALLS 0.5
/// Dropping a function that takes less of what calls may would gain nothing.
#define NEGLIGIBLE_SHARE 0.02

/// The budget for this much of a run is granted in advance, so that a few thousand calls are always
/// traced. What is saved up is limited too, or a burst late in a long run would go unchecked.
#define ADVANCE_NS (70 * NS_PER_MS)
#define LARGEST_SAVINGS_NS NS_PER_S

/// Calls that last less than this many times their cost are tiny: tracing distorts them.
#define COSTS_OF_A_TINY_CALL 8
/// Other calls often grow with the data that they work on, so they get longer to show that.
#define LEAST_CALLS_UNLESS_TINY 4096

/// A hot function's calls count as long from here, however dear a call is or seems to be.
#define SURELY_LONG_CALL_NS 8000.0

static double long_call_ns(const struct budget *budget)
{
	return budget->call_ns / (SHARE_FOR_LONG_CALLS * budget->share);
}

/// Self times never overlap in a thread, which bounds the cost of these together.
bool budget_is_cheap(const struct budget *budget, const struct spender *spender)
{
	return spender->self_ns >= long_call_ns(budget) * (double)spender->calls;
}

static bool is_hot_with_long_calls(const struct budget *budget, const struct spender *spender)
{
	double least_ns = fmin(long_call_ns(budget), SURELY_LONG_CALL_NS);
	return spender->is_hot && spender->inclusive_ns >= least_ns * (double)spender->calls;
}

static bool has_tiny_calls(const struct budget *budget, const struct spender *spender)
{
	return spender->wall_ns < COSTS_OF_A_TINY_CALL * budget->call_ns * (double)spender->calls;
}

static bool may_drop(const struct budget *budget, const struct spender *spender)
{
	uint64_t least_calls =
		has_tiny_calls(budget, spender) ? BUDGET_LEAST_CALLS : LEAST_CALLS_UNLESS_TINY;
	return !spender->is_dropped && spender->calls >= least_calls &&
	       !budget_is_cheap(budget, spender);
}

/// Drops the busiest of one kind until the others cost no more than `share` of the program's time.
static void trim(const struct budget *budget, spender_list *spenders, bool long_calls, double share)
{
	double cost = 0;
	VEC_FOREACH(spender, spenders) {
		if (!may_drop(budget, spender) ||
		    is_hot_with_long_calls(budget, spender) != long_calls)
			continue;
		double own_cost = spender->rate * budget->call_ns;
		cost += own_cost;
		spender->is_dropped = cost > share && own_cost > NEGLIGIBLE_SHARE * share;
	}
}

/// The share of the program's time that goes to the functions that are not dropped first.
static double cost_of_long_calls(const struct budget *budget, const spender_list *spenders)
{
	double cost = 0;
	VEC_FOREACH(spender, spenders)
		if (!spender->is_dropped &&
		    (budget_is_cheap(budget, spender) || is_hot_with_long_calls(budget, spender)))
			cost += spender->rate * budget->call_ns;
	return cost;
}

static int compare_rates(const void *left, const void *right)
{
	return COMPARE(((const struct spender *)left)->rate, ((const struct spender *)right)->rate);
}

void budget_judge(struct budget *budget, spender_list *spenders)
{
	VEC_FOREACH(spender, spenders)
		spender->is_dropped = spender->is_on_trial && may_drop(budget, spender) &&
				      has_tiny_calls(budget, spender);

	double share = fmax(LEAST_SHARE_FOR_CALLS * budget->share,
			    USABLE_SHARE * budget->share -
				    budget->upkeep_ns / fmax(budget->program_ns, 1));
	double allowed_ns = budget->share * ADVANCE_NS + share * budget->program_ns;
	budget->spent_ns = fmax(budget->spent_ns, allowed_ns - budget->share * LARGEST_SAVINGS_NS);
	if (budget->spent_ns <= allowed_ns)
		return;
	VEC_SORT(spenders, compare_rates);
	trim(budget, spenders, true, SHARE_FOR_LONG_CALLS * budget->share);
	trim(budget, spenders, false,
	     fmax(LEAST_SHARE_FOR_CALLS * budget->share,
		  share - cost_of_long_calls(budget, spenders)));
}
