#include "base/index_map.h"

#include <assert.h>

#include "base/memory.h"

enum {
	FIRST_CAPACITY = 16,
	/// 32 kB of slots, which stay in the first cache.
	SPARSE_COUNT = 1024,
};

void index_map_reserve(struct index_map *map, size_t count)
{
	if (2 * count <= map->capacity)
		return;
	struct index_map old = *map;
	map->capacity = FIRST_CAPACITY;
	while (map->capacity < 2 * count)
		map->capacity *= 2;
	map->slots = memory_new(map->capacity, sizeof(*map->slots));
	memory_will_fill(map->slots, map->capacity * sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].stored)
			*index_map_slot_of(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void index_map_keep_sparse(struct index_map *map)
{
	index_map_reserve(map, SPARSE_COUNT);
}

void index_map_put(struct index_map *map, uint64_t key, uint32_t index)
{
	assert(index != NO_INDEX);
	if (!LIKELY(2 * map->count < map->capacity))
		index_map_reserve(map, map->count + 1);
	struct index_map_slot *slot = index_map_slot_of(map, key);
	if (!slot->stored)
		map->count++;
	*slot = (struct index_map_slot){.key = key, .stored = index + 1};
}

uint32_t index_map_take(struct index_map *map, uint64_t key)
{
	struct index_map_slot *slot = map->count ? index_map_slot_of(map, key) : NULL;
	if (!slot || !slot->stored)
		return NO_INDEX;
	uint32_t index = slot->stored - 1;
	map->count--;

	// Each key that was pushed past the gap moves back into it.
	size_t mask = map->capacity - 1;
	size_t gap = slot - map->slots;
	for (size_t next = (gap + 1) & mask; map->slots[next].stored; next = (next + 1) & mask) {
		size_t pushed_by = (next - index_map_home(map, map->slots[next].key)) & mask;
		if (pushed_by >= ((next - gap) & mask)) {
			map->slots[gap] = map->slots[next];
			gap = next;
		}
	}
	map->slots[gap].stored = 0;
	return index;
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
