/// BOLT's profile (fdata): how often each branch and call was taken. It is worked out from the
/// counters, which only some edges have.
#pragma once

#include "accel/rewriting/branch_counts.h"
#include "accel/rewriting/call_recorder.h"
#include "accel/rewriting/counter_map.h"

typedef VEC(struct call_slot) call_slot_list;

/// Appends the profile. `counters` has one for each in the map's tables. `calls` is in order of
/// site and target, and has each pair once. Fills all of the summary but the count of processes.
void edge_profile_format(const struct counter_map *map, const uint64_t *counters,
			 const call_slot_list *calls, struct buffer *out,
			 struct branch_summary *summary);

/// Makes sure that a profile was collected on the executable with this identity.
MUST_CHECK struct error *edge_profile_check(const char *path, uint64_t identity, const char *name);
