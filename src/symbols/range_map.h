/// A map from ranges of addresses to array indices. Where ranges overlap, the one added last wins.
/// A zeroed map is empty.
#pragma once

#include "base/index_map.h"
#include "base/vec.h"

struct mapped_range {
	uint64_t start;
	uint64_t end;
	uint32_t index;
	/// Of two ranges, the one with the higher rank wins.
	uint32_t rank;
};

struct range_map {
	VEC(struct mapped_range) ranges;
	/// This many at the front are in order and do not overlap. The rest are as they were added.
	size_t settled_count;
};

/// `end` is exclusive. An empty range is ignored.
void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t index);
/// Returns NO_INDEX if no range holds the address.
uint32_t range_map_find(struct range_map *map, uint64_t address);
void range_map_release(struct range_map *map);
