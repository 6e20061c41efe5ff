/// What it takes this machine to fetch a line of memory, for simulating threads that take turns on
/// its CPUs.
#pragma once

#include <stdint.h>

enum {
	REFILL_LINE_BYTES = 64,
	/// A line that has left the second level is priced by how much was fetched since its last
	/// use. The first step is for as much as that level holds, and each further one for twice
	/// as much.
	REFILL_OUTER_STEPS = 12,
};

enum refill_level {
	REFILL_FIRST_LEVEL,
	REFILL_SECOND_LEVEL,
	REFILL_OUTER,
	REFILL_LEVEL_COUNT = REFILL_OUTER + REFILL_OUTER_STEPS,
};

enum refill_pattern {
	/// At a steady stride, which the processor fetches ahead.
	REFILL_STREAMED,
	/// At random, from addresses that are known in advance, so that fetches overlap.
	REFILL_SCATTERED,
	/// Each address comes from the line before.
	REFILL_CHAINED,
	REFILL_PATTERN_COUNT,
};

struct refill_price {
	uint32_t line_ps[REFILL_PATTERN_COUNT];
};

struct refill_prices {
	uint32_t instruction_ps;
	/// Where the outer steps count what one thread fetches, and what all do together.
	struct refill_price alone[REFILL_LEVEL_COUNT];
	struct refill_price together[REFILL_LEVEL_COUNT];
	/// As `together`, for a line that nobody has used while its thread was off the CPU. Other
	/// programs and machines have had that long to push it out of the last cache.
	struct refill_price abandoned[REFILL_LEVEL_COUNT];
};
