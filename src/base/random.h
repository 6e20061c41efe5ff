/// Seeded random numbers (SplitMix64), the same on every machine.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/// Uniform in [0, 1).
static inline float random_unit(struct random *random)
{
	return (float)(random_next(random) >> 40) * 0x1p-24F;
}

/// Uniform in [0, limit), for a limit that is positive and far below 2^64.
static inline size_t random_below(struct random *random, size_t limit)
{
	return random_next(random) % limit;
}
