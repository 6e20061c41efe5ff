/// Joins several profiles into one, as they are read one after another.
///
/// Modules are the same if their path or their build id is. Functions are the same if their module,
/// symbol and source file are, but two functions of one profile never become one. Metrics are
/// the same if their name and unit are, and communicators if their key and groups are. Threads stay
/// apart.
#pragma once

#include "profile/costs.h"
#include "profile/events.h"
#include "profile/stacks.h"

/// The joining of one profile. Set `whole` and `part`, and leave the rest zero.
struct profile_merge {
	struct profile *whole;
	const struct profile *part;

	/// The indices in `whole` of the definitions of `part`.
	VEC(uint32_t) metrics;
	VEC(uint32_t) modules;
	VEC(uint32_t) functions;
	VEC(uint32_t) frames;
	/// Empty if `whole` had no stacks before.
	VEC(uint32_t) stacks;
	/// The same for sites.
	VEC(uint32_t) sites;
	VEC(uint32_t) threads;
	VEC(uint32_t) communicators;
	/// The functions that `whole` had before, by what makes them the same. `candidates` gives
	/// the first with each key, and `next_alike` leads from each to the next.
	bool indexed;
	size_t earlier_modules;
	size_t earlier_stacks;
	size_t earlier_sites;
	struct index_map sites_by_key;
	struct string_table keys;
	struct index_map candidates;
	VEC(uint32_t) next_alike;
	VEC(bool) taken;

	bool renumbers_functions;
	bool renumbers_details;
	VEC(uint32_t) codes;
	VEC(struct event_detail) details;
};

/// Rewrites a batch of `part` in the ids of `whole`. It is valid until the next call.
void profile_merge_batch(struct profile_merge *merge, struct event_batch *batch);
/// Rewrites weights of `part` in the ids of `whole`.
void profile_merge_weights(struct profile_merge *merge, weight_list *weights);
/// The same for costs.
void profile_merge_costs(struct profile_merge *merge, cost_list *costs);
/// Adds the remaining definitions, and the facts. Call it when `part` is complete.
void profile_merge_finish(struct profile_merge *merge);
void profile_merge_release(struct profile_merge *merge);
