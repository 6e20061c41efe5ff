/// For the functions that the preloaded runtime puts in front of the C library's.
#pragma once

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

/// The definition that ours hides, which is kept in *cache.
static inline void *next_definition(void **cache, const char *name)
{
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
	if (!function) {
		function = dlsym(RTLD_NEXT, name);
		__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	}
	return function;
}
