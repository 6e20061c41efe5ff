#include "translate/address_map.h"

#include "engine.h"
#include "kernel.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
	FIRST_CAPACITY = 1024
};

static struct address_entry *probe(const struct address_map *map, uint64_t stored_key)
{
	size_t index = (stored_key * GOLDEN_RATIO) >> (__builtin_clzl(map->capacity) + 1);
	while (map->entries[index].key && map->entries[index].key != stored_key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

static void grow(struct address_map *map)
{
	struct address_map old = *map;
	map->capacity = old.capacity ? old.capacity * 4 : FIRST_CAPACITY;
	size_t size_bytes = map->capacity * sizeof(*map->entries);
	map->entries = engine_map(size_bytes);
	KERNEL_CALL(SYS_madvise, map->entries, size_bytes, MADV_HUGEPAGE);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].key)
			*probe(map, old.entries[i].key) = old.entries[i];
	if (old.entries)
		KERNEL_CALL(SYS_munmap, old.entries, old.capacity * sizeof(*old.entries));
}

void *address_map_get(const struct address_map *map, uint64_t key)
{
	return map->capacity ? probe(map, key + 1)->value : NULL;
}

void **address_map_at(struct address_map *map, uint64_t key)
{
	if (map->count * 2 >= map->capacity)
		grow(map);
	struct address_entry *entry = probe(map, key + 1);
	if (!entry->key) {
		entry->key = key + 1;
		map->count++;
	}
	return &entry->value;
}
