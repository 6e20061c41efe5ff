#include "simulate/cache_model.h"

size_t cache_storage_bytes(struct cache_geometry geometry)
{
	return geometry.size_bytes / geometry.line_bytes * sizeof(uint64_t);
}

struct cache cache_make(struct cache_geometry geometry, void *storage)
{
	return (struct cache){
		.lines = storage,
		.set_mask = geometry.size_bytes / geometry.line_bytes / geometry.ways - 1,
		.ways = geometry.ways,
		.line_shift = (uint32_t)__builtin_ctz(geometry.line_bytes),
	};
}

/// Makes `line` the most recent of its set, and returns whether it was there.
static inline bool touch_line(const struct cache *cache, uint64_t line)
{
	uint64_t ways = cache->ways;
	uint64_t *set = &cache->lines[cache_recent_index(cache, line)];
	uint64_t displaced = line;
	for (uint64_t way = 0; way < ways; way++) {
		uint64_t occupant = set[way];
		set[way] = displaced;
		if (occupant == line)
			return true;
		displaced = occupant;
	}
	return false;
}

static inline bool touch_bytes(const struct cache *cache, uint64_t address, uint64_t size_bytes)
{
	uint64_t line = address >> cache->line_shift;
	uint64_t last_line = (address + size_bytes - 1) >> cache->line_shift;
	bool all_there = touch_line(cache, line);
	while (line < last_line)
		all_there &= touch_line(cache, ++line);
	return all_there;
}

enum cache_outcome cache_access(const struct cache *first, const struct cache *last,
				uint64_t address, uint64_t size_bytes)
{
	if (touch_bytes(first, address, size_bytes))
		return CACHE_HIT;
	return touch_bytes(last, address, size_bytes) ? CACHE_FIRST_LEVEL_MISS
						      : CACHE_LAST_LEVEL_MISS;
}
