#include "simulate/cache_model.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
	USUAL_FIRST_LEVEL_WAYS = 8,
	USUAL_LAST_LEVEL_WAYS = 16,
	/// The ways before the first set. With these, a usual set fills whole lines of a real
	/// cache.
	UNUSED_WAYS = 8,
};

static size_t way_count(struct cache_geometry geometry)
{
	return UNUSED_WAYS + geometry.size_bytes / geometry.line_bytes;
}

size_t cache_storage_bytes(struct cache_geometry geometry)
{
	return CACHE_HINT_COUNT * sizeof(uint32_t) + 2 * way_count(geometry) * sizeof(uint64_t);
}

struct cache cache_make(struct cache_geometry geometry, void *storage)
{
	uint32_t *hints = storage;
	uint64_t *lines = (uint64_t *)(hints + CACHE_HINT_COUNT);
	return (struct cache){
		.lines = lines,
		.times = lines + way_count(geometry),
		.hints = hints,
		.set_mask = geometry.size_bytes / geometry.line_bytes / geometry.ways - 1,
		.ways = geometry.ways,
		.line_shift = (uint32_t)__builtin_ctz(geometry.line_bytes),
	};
}

static inline uint64_t first_way_of(const struct cache *cache, uint64_t line)
{
	return UNUSED_WAYS + (line & cache->set_mask) * cache->ways;
}

// Which way a search ends at is not predictable, so these two look at all, without a branch. They
// take the number of ways, which makes for straight code where that is a constant.

/// Returns 0 if the set that starts at `first` lacks the line.
static ALWAYS_INLINE uint64_t find_line(const struct cache *cache, uint64_t first, uint64_t ways,
					uint64_t line)
{
	uint64_t found = 0;
#pragma GCC unroll 16
	for (uint64_t i = 0; i < ways; i++)
		found |= (first + i) & -(uint64_t)(cache->lines[first + i] == line);
	return found;
}

static ALWAYS_INLINE uint64_t find_oldest(const struct cache *cache, uint64_t first, uint64_t ways)
{
	uint64_t least = UINT64_MAX;
#pragma GCC unroll 16
	for (uint64_t i = 0; i < ways; i++) {
		uint64_t time_and_way = cache->times[first + i] * CACHE_MOST_WAYS + i;
		least = time_and_way < least ? time_and_way : least;
	}
	return first + least % CACHE_MOST_WAYS;
}

/// Returns whether the line was there.
static ALWAYS_INLINE bool search_set(struct cache *cache, uint64_t ways, uint64_t line)
{
	uint64_t first = first_way_of(cache, line);
	uint64_t found = find_line(cache, first, ways, line);
	uint64_t way = found ? found : find_oldest(cache, first, ways);
	cache->lines[way] = line;
	cache->times[way] = ++cache->clock;
	cache->hints[line % CACHE_HINT_COUNT] = (uint32_t)way;
	return found;
}

static ALWAYS_INLINE bool touch_bytes(struct cache *cache, uint64_t usual_ways, uint64_t address,
				      uint64_t size_bytes)
{
	uint64_t last_line = (address + size_bytes - 1) >> cache->line_shift;
	uint64_t line = address >> cache->line_shift;
	bool all_there = true;
	do
		all_there &= cache->ways == usual_ways ? search_set(cache, usual_ways, line)
						       : search_set(cache, cache->ways, line);
	while (line++ < last_line);
	return all_there;
}

enum cache_outcome cache_access(struct cache *first, struct cache *last, uint64_t address,
				uint64_t size_bytes)
{
	// The real processor's first level cannot hold the model's last.
	uint64_t set = first_way_of(last, address >> last->line_shift);
	__builtin_prefetch(&last->lines[set]);
	__builtin_prefetch(&last->lines[set + last->ways - 1]);
	__builtin_prefetch(&last->times[set]);
	__builtin_prefetch(&last->times[set + last->ways - 1]);
	if (touch_bytes(first, USUAL_FIRST_LEVEL_WAYS, address, size_bytes))
		return CACHE_HIT;
	return touch_bytes(last, USUAL_LAST_LEVEL_WAYS, address, size_bytes)
		       ? CACHE_FIRST_LEVEL_MISS
		       : CACHE_LAST_LEVEL_MISS;
}

bool cache_touch(struct cache *cache, uint64_t line)
{
	return cache->ways == USUAL_FIRST_LEVEL_WAYS
		       ? search_set(cache, USUAL_FIRST_LEVEL_WAYS, line)
		       : search_set(cache, cache->ways, line);
}

void cache_forget_hints(struct cache *cache)
{
	uint64_t end = UNUSED_WAYS + (cache->set_mask + 1) * cache->ways;
	for (uint64_t way = UNUSED_WAYS; way < end; way++)
		cache->hints[cache->lines[way] % CACHE_HINT_COUNT] = 0;
}

/// Puts in a line that was last used at `time`, unless its whole set was used since.
static void insert_line(struct cache *cache, uint64_t line, uint64_t time)
{
	uint64_t first = first_way_of(cache, line);
	uint64_t way = find_line(cache, first, cache->ways, line);
	if (!way)
		way = find_oldest(cache, first, cache->ways);
	if (cache->times[way] > time)
		return;
	cache->lines[way] = line;
	cache->times[way] = time;
}

void cache_move(struct cache *cache, uint64_t from, uint64_t to, uint64_t size_bytes)
{
	uint64_t end = UNUSED_WAYS + (cache->set_mask + 1) * cache->ways;
	for (uint64_t way = UNUSED_WAYS; way < end; way++) {
		uint64_t offset = (cache->lines[way] << cache->line_shift) - from;
		if (offset >= size_bytes || cache->times[way] == 0)
			continue;
		uint64_t time = cache->times[way];
		cache->lines[way] = cache->times[way] = 0;
		insert_line(cache, (to + offset) >> cache->line_shift, time);
	}
}
