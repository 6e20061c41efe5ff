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

static inline size_t index_map_home(const struct index_map *map, uint64_t key)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	return (key * golden_ratio) >> (64 - __builtin_ctzl(map->capacity));
}

/// Returns the slot that holds `key`, or the free one where it belongs.
static inline struct index_map_slot *index_map_slot_of(const struct index_map *map, uint64_t key)
{
	size_t position = index_map_home(map, key);
	while (map->slots[position].stored && map->slots[position].key != key)
		position = (position + 1) & (map->capacity - 1);
	return &map->slots[position];
}

/// Returns NO_INDEX for an unknown key.
static inline uint32_t index_map_get(const struct index_map *map, uint64_t key)
{
	// A free slot stores 0, which wraps to NO_INDEX.
	return map->capacity ? index_map_slot_of(map, key)->stored - 1 : NO_INDEX;
}

/// Adds or replaces. `index` is not NO_INDEX.
void index_map_put(struct index_map *map, uint64_t key, uint32_t index);
/// Removes the key, and returns what index_map_get() would have.
uint32_t index_map_take(struct index_map *map, uint64_t key);
/// Makes room for `count` keys in all.
void index_map_reserve(struct index_map *map, size_t count);
/// For a map whose few keys come and go all the time. With most slots free, keys seldom collide,
/// and the processor can predict each look-up.
void index_map_keep_sparse(struct index_map *map);
void index_map_release(struct index_map *map);

/// Returns `count` times NO_INDEX, for the caller to free.
uint32_t *indices_new(size_t count);

static inline uint64_t index_pair(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}
