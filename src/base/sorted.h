/// Sorting and searching vectors of structures by one unsigned member.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

/// Where the key is in each item of an array.
struct key_layout {
	size_t item_bytes;
	size_t key_offset;
	/// At most 8.
	size_t key_bytes;
};

#define VEC_KEY_LAYOUT(vec, member)                                                              \
	((struct key_layout){sizeof(*(vec)->items), offsetof(__typeof__(*(vec)->items), member), \
			     sizeof((vec)->items->member)})

/// A stable sort in linear time.
#define VEC_SORT_BY(vec, member) \
	sort_by_key((vec)->items, (vec)->count, VEC_KEY_LAYOUT(vec, member))

/// How many items of a vector that is in order of `member` have it at most `key`.
#define VEC_COUNT_UP_TO(vec, member, key) \
	count_up_to_key((vec)->items, (vec)->count, VEC_KEY_LAYOUT(vec, member), key)

void sort_by_key(void *items, size_t count, struct key_layout layout);

static inline uint64_t key_of_item(const void *items, size_t index, struct key_layout layout)
{
	const char *place = (const char *)items + index * layout.item_bytes + layout.key_offset;
	uint64_t key = 0;
	if (layout.key_bytes == sizeof(key))
		memcpy(&key, place, sizeof(key));
	else
		memcpy(&key, place, layout.key_bytes);
	return key;
}

static inline size_t count_up_to_key(const void *items, size_t count, struct key_layout layout,
				     uint64_t key)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (key_of_item(items, middle, layout) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
