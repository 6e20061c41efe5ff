/// The caches of this machine's processors.
#pragma once

#include "wire/cache_geometry.h"

struct cpu_caches {
	/// CACHE_LL is the second level, the last that a core has to itself. Each is the nearest
	/// shape that the model can have.
	struct cache_geometry own[CACHE_COUNT];
	/// The largest cache, and how many CPUs share it.
	uint64_t largest_bytes;
	uint32_t sharing_cpus;
};

/// What the kernel does not tell gets a usual value.
struct cpu_caches cpu_caches_find(void);
