/// A hash table from 64-bit keys to pointers. A zeroed one is empty. It needs the lock.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct address_entry {
	uint64_t key;
	void *value;
};

struct address_map {
	/// The keys here are one more than the callers', so that 0 marks an unused entry.
	struct address_entry *entries;
	size_t capacity;
	size_t count;
};

/// Returns NULL if the key has no value.
void *address_map_get(const struct address_map *map, uint64_t key);
/// Returns where the key's value is, which is NULL at first. It moves when another key is added.
void **address_map_at(struct address_map *map, uint64_t key);
