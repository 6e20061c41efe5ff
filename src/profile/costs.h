/// Costs of instructions and of calls: what counting gives. There are no stacks.
#pragma once

#include "profile/profile.h"

#define NO_SITE ((struct site_id){NO_INDEX})
/// In place of a metric: how often a call was made.
#define COST_CALLS ((struct metric_id){NO_INDEX})

/// Costs that agree in all but the value add up.
struct cost {
	struct thread_id thread;
	struct site_id site;
	/// NO_SITE for what the instruction itself costs. Otherwise the instruction calls this one,
	/// and the value is all that ran until the return. A call made while an earlier one of the
	/// same callee is open adds nothing, so that recursion counts once.
	struct site_id callee;
	/// COST_CALLS goes only with a callee.
	struct metric_id metric;
	uint64_t value;
};

typedef VEC(struct cost) cost_list;

static inline bool cost_is_of_call(const struct cost *cost)
{
	return cost->callee.index != NO_INDEX;
}

static inline struct function_id site_function(const struct profile *profile, struct site_id site)
{
	return profile->frames.items[profile->sites.items[site.index].frame.index].function;
}

/// False for a jump, which can stand for a call. True if the bytes are not known.
bool site_may_be_call(const struct code_site *site);

bool profile_is_count(const struct profile *profile);
