/// Measures what it takes this machine to fetch a line, by how much memory a program goes through
/// before it comes back to it.
#pragma once

#include "sched/cpu_caches.h"
#include "wire/refill_prices.h"

/// By level. An outer one is for as many bytes as its step stands for.
struct memory_curve {
	struct refill_price levels[REFILL_LEVEL_COUNT];
	/// The same if it comes back only after a while.
	struct refill_price after_absence[REFILL_LEVEL_COUNT];
};

/// This takes about a second and up to 256 MB, and is never cached: other programs and machines
/// that share the last cache move the prices more than anything else does.
struct memory_curve memory_curve_measure(const struct cpu_caches *caches, uint64_t absence_ns);

/// The prices for a program that keeps so many CPUs busy, of which at most `sharing_cpus` compete
/// for one last cache.
struct refill_prices memory_curve_prices(const struct memory_curve *curve, double busy_cpus,
					 uint32_t sharing_cpus);
