#include "predict/candidates.h"

#include <xxhash.h>

#include "wire/ir_summary.h"

enum {
	/// The type; the type and slot; and these with the receiver.
	LEVEL_COUNT = 3
};

static uint64_t key_at(struct pointer_kind kind, int level)
{
	uint32_t parts[] = {kind.type, level > 0 ? kind.slot : SLOT_UNKNOWN,
			    level > 1 ? kind.receiver : NO_INDEX};
	return XXH3_64bits(parts, sizeof(parts));
}

void callee_sets_add(struct callee_sets *candidates, struct pointer_kind kind, uint32_t node)
{
	for (int level = 0; level < LEVEL_COUNT; level++) {
		uint32_t set = index_map_get(&candidates->by_kind, key_at(kind, level));
		if (set == NO_INDEX) {
			set = candidates->sets.count;
			index_map_put(&candidates->by_kind, key_at(kind, level), set);
			VEC_PUSH(&candidates->sets, (struct candidate_set){.hub = NO_INDEX});
		}
		if (index_map_get(&candidates->members, index_pair(set, node)) == NO_INDEX) {
			index_map_put(&candidates->members, index_pair(set, node), 0);
			VEC_PUSH(&candidates->sets.items[set].nodes, node);
		}
	}
}

void callee_sets_find(const struct callee_sets *candidates, struct pointer_kind kind,
		      struct candidate_set **out_narrow, struct candidate_set **out_wide)
{
	*out_narrow = NULL;
	*out_wide = NULL;
	for (int level = 0; level < LEVEL_COUNT; level++) {
		uint32_t index = index_map_get(&candidates->by_kind, key_at(kind, level));
		if (index == NO_INDEX)
			return;
		struct candidate_set *set = &candidates->sets.items[index];
		if (!*out_wide)
			*out_wide = set;
		if (!*out_narrow || set->nodes.count < (*out_narrow)->nodes.count)
			*out_narrow = set;
	}
}

void callee_sets_release(struct callee_sets *candidates)
{
	VEC_FOREACH(set, &candidates->sets)
		vec_release(&set->nodes);
	vec_release(&candidates->sets);
	index_map_release(&candidates->by_kind);
	index_map_release(&candidates->members);
}
