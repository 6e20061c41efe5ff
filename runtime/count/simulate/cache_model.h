/// Set-associative caches that evict the line used least recently, and allocate on writes too. The
/// model knows nothing of what feeds it, allocates nothing, and serves one thread at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/cache_geometry.h"

enum {
	CACHE_HINT_COUNT = 1 << 14
};

/// A hit only notes its time, so it costs the same in any way of its set.
struct cache {
	/// By way: the number of its line, and when that was last used. Way
	/// 0 belongs to no set. An empty way has the line at address 0, which no program can
	/// use.
	uint64_t *lines;
	uint64_t *times;
	/// [CACHE_HINT_COUNT], by the low bits of a line's number: the way that it may be in.
	uint32_t *hints;
	/// The time of the latest access. It must never fall, but may rise by any amount.
	uint64_t clock;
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

/// Makes an access if it lies in one line that its hint finds, and returns whether it did.
static inline bool cache_try_hit(struct cache *cache, uint64_t address, uint64_t size_bytes)
{
	uint64_t line = address >> cache->line_shift;
	uint32_t way = cache->hints[line % CACHE_HINT_COUNT];
	if (cache->lines[way] != line || (address + size_bytes - 1) >> cache->line_shift != line)
		return false;
	cache->times[way] = ++cache->clock;
	return true;
}

/// Makes an access in `first` and, if that misses, in `last`, which several caches may share.
enum cache_outcome cache_access(struct cache *first, struct cache *last, uint64_t address,
				uint64_t size_bytes);

/// Makes an access in one cache to the line with this number, and returns whether it was there.
bool cache_touch(struct cache *cache, uint64_t line);
/// Makes cache_try_hit() fail for each line until its next other access.
void cache_forget_hints(struct cache *cache);

/// Gives the lines of some memory its new addresses, which are apart from the old ones. Real caches
/// go by physical addresses, and those stay as they are. All three are multiples of a line.
void cache_move(struct cache *cache, uint64_t from, uint64_t to, uint64_t size_bytes);
