#include "sched/memory_prices.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/scope.h"

/// A check beside each load would be measured with it.
#define UNCHECKED __attribute__((noinline, no_sanitize("address", "undefined")))

enum {
	MIB = 1 << 20,
	LEAST_MEMORY_BYTES = 64 * MIB,
	MOST_MEMORY_BYTES = 256 * MIB,
	/// Random reads stay in so many lines before they go on, as a thread stays in its own data.
	/// Across all memory at once, each would miss the TLB too.
	BLOCK_LINES = 4096,
	/// In one round.
	TIMED_LINES = 16 * BLOCK_LINES,
	ROUNDS = 5,
	PS_PER_NS = 1000,
	/// A load from the first level takes 4 or 5 cycles, and usual code runs up to three
	/// instructions in each.
	INSTRUCTIONS_PER_LOAD = 12,
};

struct line {
	/// Of the next line in its block's chain.
	uint64_t next_offset;
	char rest[REFILL_LINE_BYTES - sizeof(uint64_t)];
};

/// Some memory, in blocks that are each read in the same random order.
struct course {
	struct line *lines;
	size_t line_count;
	size_t block_lines;
	uint16_t order[BLOCK_LINES];
	/// The first line of the block that was read longest ago.
	size_t position;
};

static void course_lay(struct course *course)
{
	size_t count = course->block_lines = MIN(course->line_count, BLOCK_LINES);
	course->line_count -= course->line_count % count;
	struct random random = {1};
	for (size_t i = 0; i < count; i++) {
		size_t other = random_next(&random) % (i + 1);
		course->order[i] = course->order[other];
		course->order[other] = (uint16_t)i;
	}
	uint16_t successors[BLOCK_LINES];
	for (size_t i = 0; i < count; i++)
		successors[course->order[i]] = course->order[(i + 1) % count];
	for (size_t block = 0; block < course->line_count; block += count)
		for (size_t i = 0; i < count; i++)
			course->lines[block + i].next_offset = successors[i] * sizeof(struct line);
}

UNCHECKED static void read_block(const struct course *course, enum refill_pattern pattern)
{
	const volatile struct line *block = &course->lines[course->position];
	size_t count = course->block_lines;
	if (pattern == REFILL_STREAMED) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			(void)block[i].next_offset;
	} else if (pattern == REFILL_SCATTERED) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			(void)block[course->order[i]].next_offset;
	} else {
		for (uint64_t i = 0, offset = 0; i < count; i++)
			offset =
				*(const volatile uint64_t *)((const volatile char *)block + offset);
	}
}

/// Reads at least so many lines, and returns the time for one.
static uint32_t run_course(struct course *course, enum refill_pattern pattern, size_t line_count)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t done = 0;
	for (; done < line_count; done += course->block_lines) {
		read_block(course, pattern);
		course->position += course->block_lines;
		if (course->position == course->line_count)
			course->position = 0;
	}
	return (uint32_t)((clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * PS_PER_NS / done);
}

static int compare_times(const void *left, const void *right)
{
	uint32_t left_ps = *(const uint32_t *)left;
	uint32_t right_ps = *(const uint32_t *)right;
	return (left_ps > right_ps) - (left_ps < right_ps);
}

static struct refill_price measure(struct line *lines, uint64_t size_bytes)
{
	struct course course = {.lines = lines, .line_count = size_bytes / sizeof(*lines)};
	course_lay(&course);
	// Laying it has left the lines dirty.
	run_course(&course, REFILL_STREAMED, 2 * course.line_count);

	struct refill_price price;
	for (int pattern = 0; pattern < REFILL_PATTERN_COUNT; pattern++) {
		uint32_t times_ps[ROUNDS];
		for (int round = 0; round < ROUNDS; round++)
			times_ps[round] = run_course(&course, pattern, TIMED_LINES);
		qsort(times_ps, ROUNDS, sizeof(*times_ps), compare_times);
		price.line_ps[pattern] = times_ps[ROUNDS / 2];
	}
	return price;
}

struct memory_curve memory_curve_measure(const struct cpu_caches *caches)
{
	uint64_t most_bytes =
		MIN(MAX(4 * caches->largest_bytes, LEAST_MEMORY_BYTES), MOST_MEMORY_BYTES);
	AUTO(memory_release) char *memory = memory_new(most_bytes + REFILL_LINE_BYTES, 1);
	struct line *lines = (struct line *)(memory + -(uintptr_t)memory % REFILL_LINE_BYTES);

	uint64_t first_bytes = caches->own[CACHE_D1].size_bytes;
	uint64_t second_bytes = caches->own[CACHE_LL].size_bytes;
	struct memory_curve curve = {{
		[REFILL_FIRST_LEVEL] = measure(lines, first_bytes / 2),
		[REFILL_SECOND_LEVEL] = measure(lines, MIN(4 * first_bytes, second_bytes / 2)),
	}};
	struct refill_price *outer = &curve.levels[REFILL_OUTER];
	outer[1] = measure(lines, MIN(2 * second_bytes, most_bytes));
	// A line at the first step has left the second level too, though most of its kind have not.
	outer[0] = outer[1];
	for (int step = 2; step < REFILL_OUTER_STEPS; step++)
		outer[step] = second_bytes << step <= most_bytes
				      ? measure(lines, second_bytes << step)
				      : outer[step - 1];
	return curve;
}

/// The outer price at a step that need not be whole.
static struct refill_price price_at(const struct memory_curve *curve, double step)
{
	step = fmin(fmax(step, 0), REFILL_OUTER_STEPS - 1);
	const struct refill_price *below = &curve->levels[REFILL_OUTER + (int)floor(step)];
	const struct refill_price *above = &curve->levels[REFILL_OUTER + (int)ceil(step)];
	double weight = step - floor(step);
	struct refill_price price;
	for (int pattern = 0; pattern < REFILL_PATTERN_COUNT; pattern++)
		price.line_ps[pattern] = (uint32_t)lround((1 - weight) * below->line_ps[pattern] +
							  weight * above->line_ps[pattern]);
	return price;
}

struct refill_prices memory_curve_prices(const struct memory_curve *curve, double busy_cpus,
					 uint32_t sharing_cpus)
{
	struct refill_prices prices = {
		.instruction_ps = curve->levels[REFILL_FIRST_LEVEL].line_ps[REFILL_CHAINED] /
				  INSTRUCTIONS_PER_LOAD,
	};
	for (int level = 0; level < REFILL_OUTER; level++)
		prices.alone[level] = prices.together[level] = curve->levels[level];
	// Even a thread that keeps its CPU has neighbours in the last cache, and of what all CPUs
	// fetch, only the neighbours' part goes through it.
	busy_cpus = fmax(busy_cpus, 1);
	double neighbours = fmin(busy_cpus, sharing_cpus);
	for (int step = 0; step < REFILL_OUTER_STEPS; step++) {
		prices.alone[REFILL_OUTER + step] = price_at(curve, step + log2(neighbours));
		prices.together[REFILL_OUTER + step] =
			price_at(curve, step + log2(neighbours / busy_cpus));
	}
	return prices;
}
