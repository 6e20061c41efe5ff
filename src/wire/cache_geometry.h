/// The shape of simulated caches.
#pragma once

#include <stdint.h>

enum {
	CACHE_MOST_WAYS = 1024
};

/// The length of a line and the number of sets are powers of two.
struct cache_geometry {
	uint64_t size_bytes;
	uint32_t ways;
	uint32_t line_bytes;
};

enum cache_name {
	CACHE_I1,
	CACHE_D1,
	CACHE_LL,
	CACHE_COUNT,
};
