/// Set-associative caches that evict the line used least recently, and allocate on writes too. The
/// model knows nothing of what feeds it, allocates nothing, and serves one thread at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/cache_geometry.h"

struct cache {
	/// [sets][ways] numbers of lines, each set's from the most recently used. An empty way has
	/// the line at address 0, which no program can use.
	uint64_t *lines;
	uint64_t set_mask;
	uint64_t ways;
	uint32_t line_shift;
};

/// How far an access had to go. One that spans lines is still one access, with the worst outcome.
enum cache_outcome {
	CACHE_HIT,
	CACHE_FIRST_LEVEL_MISS,
	CACHE_LAST_LEVEL_MISS,
};

size_t cache_storage_bytes(struct cache_geometry geometry);
/// An empty cache, which borrows cache_storage_bytes() of zeroed memory.
struct cache cache_make(struct cache_geometry geometry, void *storage);

/// Where in `lines` the most recent line of this line's set is.
static inline uint64_t cache_recent_index(const struct cache *cache, uint64_t line)
{
	return (line & cache->set_mask) * cache->ways;
}

/// True if the access lies in one line that is the most recent of its set. It is then a hit that
/// changes nothing, and need not be made.
static inline bool cache_is_recent(const struct cache *cache, uint64_t address, uint64_t size_bytes)
{
	uint64_t line = address >> cache->line_shift;
	return cache->lines[cache_recent_index(cache, line)] == line &&
	       (address + size_bytes - 1) >> cache->line_shift == line;
}

/// Makes an access in `first` and, if that misses, in `last`, which several caches may share.
enum cache_outcome cache_access(const struct cache *first, const struct cache *last,
				uint64_t address, uint64_t size_bytes);
