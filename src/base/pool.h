/// Items that come and go, named by their index. A zeroed pool is empty; growing moves the items.
#pragma once

#include <stdint.h>

#include "base/vec.h"

#define POOL(type)                    \
	struct {                      \
		VEC(type) all;        \
		VEC(uint32_t) unused; \
	}

#define POOL_AT(pool, index) (&(pool)->all.items[index])

/// Yields the index of an item that is zeroed, or as it was when it was given back.
#define POOL_TAKE(pool)                                                              \
	({                                                                           \
		if ((pool)->unused.count == 0) {                                     \
			VEC_PUSH(&(pool)->unused, (pool)->all.count);                \
			VEC_PUSH(&(pool)->all, (__typeof__(*(pool)->all.items)){0}); \
		}                                                                    \
		(pool)->unused.items[--(pool)->unused.count];                        \
	})

#define POOL_GIVE_BACK(pool, index) VEC_PUSH(&(pool)->unused, index)

#define POOL_RELEASE(pool)                    \
	do {                                  \
		vec_release(&(pool)->all);    \
		vec_release(&(pool)->unused); \
	} while (0)
