#include "base/index_map.h"

#include <assert.h>

#include "base/memory.h"

enum {
	FIRST_CAPACITY = 16
};

/// Returns the slot that holds `key`, or the free one where it belongs.
static struct index_map_slot *find_slot(const struct index_map *map, uint64_t key)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	size_t position = (key * golden_ratio) >> (64 - __builtin_ctzl(map->capacity));
	while (map->slots[position].stored && map->slots[position].key != key)
		position = (position + 1) & (map->capacity - 1);
	return &map->slots[position];
}

void index_map_reserve(struct index_map *map, size_t count)
{
	if (2 * count <= map->capacity)
		return;
	struct index_map old = *map;
	map->capacity = FIRST_CAPACITY;
	while (map->capacity < 2 * count)
		map->capacity *= 2;
	map->slots = memory_new(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].stored)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

uint32_t index_map_get(const struct index_map *map, uint64_t key)
{
	// A free slot stores 0, which wraps to NO_INDEX.
	return map->capacity ? find_slot(map, key)->stored - 1 : NO_INDEX;
}

void index_map_put(struct index_map *map, uint64_t key, uint32_t index)
{
	assert(index != NO_INDEX);
	index_map_reserve(map, map->count + 1);
	struct index_map_slot *slot = find_slot(map, key);
	if (!slot->stored)
		map->count++;
	*slot = (struct index_map_slot){.key = key, .stored = index + 1};
}

void index_map_release(struct index_map *map)
{
	free(map->slots);
	*map = (struct index_map){0};
}

uint32_t *indices_new(size_t count)
{
	uint32_t *indices = memory_new(count, sizeof(*indices));
	for (size_t i = 0; i < count; i++)
		indices[i] = NO_INDEX;
	return indices;
}
