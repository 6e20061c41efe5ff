/// Has a process map a file of ours. One that cannot open or execute the file, as it is another
/// user's or in a container, gets a copy in memory that is named after it.
#pragma once

#include "accel/image.h"
#include "accel/live/family.h"
#include "accel/live/loaded_modules.h"

struct mapping_order {
	/// Absolute.
	const char *path;
	const struct image_segment *segments;
	size_t segment_count;
	/// If this is not 0, the kernel chooses a place for so much zeroed memory, and the segments
	/// are laid over that. Otherwise they go at `load_bias`, where nothing else may be.
	uint64_t floating_bytes;
	uint64_t load_bias;
};

/// Sets `load_bias` if it floats. Segments that an earlier attempt has left are used again.
MUST_CHECK struct error *member_map(const struct member *member,
				    const struct loaded_modules *loaded,
				    struct mapping_order *order);
