/// Chooses where an image goes. Its code reaches the executable's with 32-bit offsets, and BOLT
/// only adds above the executable, where the heap grows too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct taken_range {
	uint64_t start;
	uint64_t end;
};

/// In the executable's own addresses.
struct address_plan {
	uint64_t executable_end;
	/// The image must end at or below this.
	uint64_t limit;
	/// Both are where it will begin if the heap is still empty.
	uint64_t heap_start;
	uint64_t heap_end;
	/// In any order, and they may overlap.
	VEC(struct taken_range) taken;
};

/// The result is a multiple of `alignment`, which is a power of two. Sorts `plan->taken`.
bool address_plan_find(struct address_plan *plan, uint64_t size_bytes, uint64_t alignment,
		       uint64_t *out);
