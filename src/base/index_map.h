/// A hash map from 64-bit keys to array indices. A zeroed map is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// The index of something that is not there.
#define NO_INDEX UINT32_MAX

struct index_map_slot {
	uint64_t key;
	/// The index plus one, so that a zeroed slot is free.
	uint32_t stored;
};

struct index_map {
	struct index_map_slot *slots;
	size_t count;
	/// Zero or a power of two.
	size_t capacity;
};

/// Returns NO_INDEX for an unknown key.
uint32_t index_map_get(const struct index_map *map, uint64_t key);
/// Adds or replaces. `index` is not NO_INDEX.
void index_map_put(struct index_map *map, uint64_t key, uint32_t index);
/// Removes the key, and returns what index_map_get() would have.
uint32_t index_map_take(struct index_map *map, uint64_t key);
/// Makes room for `count` keys in all.
void index_map_reserve(struct index_map *map, size_t count);
void index_map_release(struct index_map *map);

/// Returns `count` times NO_INDEX, for the caller to free.
uint32_t *indices_new(size_t count);

static inline uint64_t index_pair(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}
