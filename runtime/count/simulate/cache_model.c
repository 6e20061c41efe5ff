#include "simulate/cache_model.h"

static size_t way_count(struct cache_geometry geometry)
{
	return 1 + geometry.size_bytes / geometry.line_bytes;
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
	return 1 + (line & cache->set_mask) * cache->ways;
}

// Which way a search ends at is not predictable, so these two look at all, without a branch.

/// Returns 0 if the set that starts at `first` lacks the line.
static inline uint64_t find_line(const struct cache *cache, uint64_t first, uint64_t line)
{
	uint64_t found = 0;
	for (uint64_t way = first; way < first + cache->ways; way++)
		found = cache->lines[way] == line ? way : found;
	return found;
}

static inline uint64_t find_oldest(const struct cache *cache, uint64_t first)
{
	uint64_t oldest = first;
	uint64_t oldest_time = cache->times[first];
	for (uint64_t way = first + 1; way < first + cache->ways; way++) {
		uint64_t time = cache->times[way];
		oldest = time < oldest_time ? way : oldest;
		oldest_time = time < oldest_time ? time : oldest_time;
	}
	return oldest;
}

/// Returns whether the line was there.
static inline bool touch_line(struct cache *cache, uint64_t line)
{
	uint32_t *hint = &cache->hints[line % CACHE_HINT_COUNT];
	uint64_t way = *hint;
	bool is_there = true;
	if (cache->lines[way] != line) {
		uint64_t first = first_way_of(cache, line);
		way = find_line(cache, first, line);
		is_there = way != 0;
		if (!is_there)
			way = find_oldest(cache, first);
		cache->lines[way] = line;
		*hint = (uint32_t)way;
	}
	cache->times[way] = ++cache->clock;
	return is_there;
}

static inline bool touch_bytes(struct cache *cache, uint64_t address, uint64_t size_bytes)
{
	uint64_t last_line = (address + size_bytes - 1) >> cache->line_shift;
	uint64_t line = address >> cache->line_shift;
	bool all_there = true;
	do
		all_there &= touch_line(cache, line);
	while (line++ < last_line);
	return all_there;
}

enum cache_outcome cache_access(struct cache *first, struct cache *last, uint64_t address,
				uint64_t size_bytes)
{
	if (touch_bytes(first, address, size_bytes))
		return CACHE_HIT;
	return touch_bytes(last, address, size_bytes) ? CACHE_FIRST_LEVEL_MISS
						      : CACHE_LAST_LEVEL_MISS;
}

/// Puts in a line that was last used at `time`, unless its whole set was used since.
static void insert_line(struct cache *cache, uint64_t line, uint64_t time)
{
	uint64_t first = first_way_of(cache, line);
	uint64_t way = find_line(cache, first, line);
	if (!way)
		way = find_oldest(cache, first);
	if (cache->times[way] > time)
		return;
	cache->lines[way] = line;
	cache->times[way] = time;
}

void cache_move(struct cache *cache, uint64_t from, uint64_t to, uint64_t size_bytes)
{
	uint64_t last_way = (cache->set_mask + 1) * cache->ways;
	for (uint64_t way = 1; way <= last_way; way++) {
		uint64_t offset = (cache->lines[way] << cache->line_shift) - from;
		if (offset >= size_bytes || cache->times[way] == 0)
			continue;
		uint64_t time = cache->times[way];
		cache->lines[way] = cache->times[way] = 0;
		insert_line(cache, (to + offset) >> cache->line_shift, time);
	}
}
