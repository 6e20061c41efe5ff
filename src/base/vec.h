/// Growable arrays. A zeroed one is empty; growing moves the items.
#pragma once

#include "base/memory.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/// Makes room for `wanted` items in all.
#define VEC_RESERVE(vec, wanted)                                                       \
	do {                                                                           \
		size_t wanted_ = (wanted);                                             \
		if (wanted_ > (vec)->capacity || !(vec)->items) {                      \
			(vec)->capacity = vec_next_capacity((vec)->capacity, wanted_); \
			(vec)->items = memory_resize((vec)->items, (vec)->capacity,    \
						     sizeof(*(vec)->items));           \
		}                                                                      \
	} while (0)

/// The same for a vector that is about to be filled with up to so many, which may be millions.
#define VEC_RESERVE_MANY(vec, wanted)                                                    \
	do {                                                                             \
		VEC_RESERVE(vec, wanted);                                                \
		memory_will_fill((vec)->items, (vec)->capacity * sizeof(*(vec)->items)); \
	} while (0)

/// Appends a value, which may be a compound literal.
#define VEC_PUSH(vec, ...)                                       \
	do {                                                     \
		__typeof__(*(vec)->items) item_ = (__VA_ARGS__); \
		VEC_RESERVE(vec, (vec)->count + 1);              \
		(vec)->items[(vec)->count++] = item_;            \
	} while (0)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

/// Loops with `item` pointing at each item. The body must not grow the vector.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared.
#define VEC_FOREACH(item, vec)                               \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define VEC_SORT(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

/// The result that qsort() expects from comparing two numbers.
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline size_t vec_next_capacity(size_t capacity, size_t wanted)
{
	size_t doubled = capacity ? 2 * capacity : 8;
	return doubled > wanted ? doubled : wanted;
}

/// The guard of any vector. It frees the array, not what the items point to.
static inline void vec_release(void *vec)
{
	memory_release(vec);
}
