#include "accel/live/free_range.h"

#include <sys/param.h>

#include "base/sorted.h"

enum {
	FIRST_WINDOW_BYTES = 128 << 20,
	/// The heap is left at least this much. Beyond it malloc() turns to mmap().
	HEAP_ROOM_BYTES = 64 << 20,
};

static bool find_lowest(const struct address_plan *plan, struct taken_range window,
			uint64_t size_bytes, uint64_t alignment, uint64_t *out)
{
	uint64_t start = roundup(window.start, alignment);
	VEC_FOREACH(taken, &plan->taken)
		if (taken->start < start + size_bytes && taken->end > start)
			start = roundup(taken->end, alignment);
	*out = start;
	return start <= window.end && size_bytes <= window.end - start;
}

bool address_plan_find(struct address_plan *plan, uint64_t size_bytes, uint64_t alignment,
		       uint64_t *out)
{
	VEC_SORT_BY(&plan->taken, start);
	// The random gap below the heap is of no use to the process.
	struct taken_range gap = {plan->executable_end, MIN(plan->heap_start, plan->limit)};
	if (find_lowest(plan, gap, size_bytes, alignment, out))
		return true;

	// Otherwise as far above the heap as will do. Within a window the lowest place is taken, as
	// an image is smaller than the room that is asked for it, and the next can use the rest.
	uint64_t floor = MAX(plan->executable_end, plan->heap_end + HEAP_ROOM_BYTES);
	for (uint64_t width = FIRST_WINDOW_BYTES; floor < plan->limit; width *= 2) {
		bool is_last = width >= plan->limit - floor;
		struct taken_range window = {is_last ? floor : plan->limit - width, plan->limit};
		if (find_lowest(plan, window, size_bytes, alignment, out))
			return true;
		if (is_last)
			break;
	}
	return false;
}
