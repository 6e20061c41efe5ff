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
	ROUNDS_WITH_ABSENCE = 4,
	LONGEST_ABSENCE_MS = 40,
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

static struct refill_price measure(struct course *course, uint64_t size_bytes)
{
	course->line_count = size_bytes / sizeof(struct line);
	course->position = 0;
	course_lay(course);
	// Laying it has left the lines dirty.
	run_course(course, REFILL_STREAMED, 2 * course->line_count);

	struct refill_price price;
	for (int pattern = 0; pattern < REFILL_PATTERN_COUNT; pattern++) {
		uint32_t times_ps[ROUNDS];
		for (int round = 0; round < ROUNDS; round++)
			times_ps[round] = run_course(course, pattern, TIMED_LINES);
		qsort(times_ps, ROUNDS, sizeof(*times_ps), compare_times);
		price.line_ps[pattern] = times_ps[ROUNDS / 2];
	}
	return price;
}

/// The chained price if the course is begun only every so often. The wait is a busy one, as a
/// virtual CPU that sleeps may wake on another core.
static double measure_with_absence(struct course *course, uint64_t absence_ns)
{
	double sum_ps = 0;
	for (int round = 0; round < ROUNDS_WITH_ABSENCE; round++) {
		uint64_t return_ns = clock_now_ns() + absence_ns;
		run_course(course, REFILL_STREAMED, course->line_count);
		while (clock_now_ns() < return_ns)
			continue;
		sum_ps += run_course(course, REFILL_CHAINED, MIN(course->line_count, TIMED_LINES));
	}
	return sum_ps / ROUNDS_WITH_ABSENCE;
}

static struct refill_price blend(struct refill_price from, struct refill_price to, double weight)
{
	struct refill_price price;
	for (int pattern = 0; pattern < REFILL_PATTERN_COUNT; pattern++)
		price.line_ps[pattern] = (uint32_t)lround((1 - weight) * from.line_ps[pattern] +
							  weight * to.line_ps[pattern]);
	return price;
}

/// Takes so many lines to come from memory that the chained price is `chained_ps`.
static struct refill_price raise_to(struct refill_price price, struct refill_price from_memory,
				    double chained_ps)
{
	double least_ps = price.line_ps[REFILL_CHAINED];
	double most_ps = from_memory.line_ps[REFILL_CHAINED];
	if (most_ps <= least_ps || chained_ps <= least_ps)
		return price;
	return blend(price, from_memory, fmin((chained_ps - least_ps) / (most_ps - least_ps), 1));
}

struct memory_curve memory_curve_measure(const struct cpu_caches *caches, uint64_t absence_ns)
{
	uint64_t most_bytes =
		MIN(MAX(4 * caches->largest_bytes, LEAST_MEMORY_BYTES), MOST_MEMORY_BYTES);
	AUTO(memory_release) char *memory = memory_new(most_bytes + REFILL_LINE_BYTES, 1);
	struct course course = {
		.lines = (struct line *)(memory + -(uintptr_t)memory % REFILL_LINE_BYTES)};
	absence_ns = MIN(absence_ns, LONGEST_ABSENCE_MS * NS_PER_MS);

	uint64_t first_bytes = caches->own[CACHE_D1].size_bytes;
	uint64_t second_bytes = caches->own[CACHE_LL].size_bytes;
	struct memory_curve curve;
	curve.levels[REFILL_FIRST_LEVEL] = measure(&course, first_bytes / 2);
	curve.levels[REFILL_SECOND_LEVEL] =
		measure(&course, MIN(4 * first_bytes, second_bytes / 2));
	double absent_ps[REFILL_LEVEL_COUNT] = {0};
	for (int level = REFILL_OUTER + 1; level < REFILL_LEVEL_COUNT; level++) {
		uint64_t size_bytes = second_bytes << (level - REFILL_OUTER);
		if (size_bytes > most_bytes) {
			curve.levels[level] = curve.levels[level - 1];
			continue;
		}
		curve.levels[level] = measure(&course, size_bytes);
		if (size_bytes <= caches->largest_bytes)
			absent_ps[level] = measure_with_absence(&course, absence_ns);
	}
	// A line at the first step has left the second level too, though most of its kind have not.
	curve.levels[REFILL_OUTER] = curve.levels[REFILL_OUTER + 1];
	absent_ps[REFILL_OUTER] = absent_ps[REFILL_OUTER + 1];
	for (int level = 0; level < REFILL_LEVEL_COUNT; level++)
		curve.after_absence[level] =
			raise_to(curve.levels[level], curve.levels[REFILL_LEVEL_COUNT - 1],
				 absent_ps[level]);
	return curve;
}

/// The outer price at a step that need not be whole.
static struct refill_price price_at(const struct refill_price *levels, double step)
{
	step = fmin(fmax(step, 0), REFILL_OUTER_STEPS - 1);
	return blend(levels[REFILL_OUTER + (int)floor(step)],
		     levels[REFILL_OUTER + (int)ceil(step)], step - floor(step));
}

struct refill_prices memory_curve_prices(const struct memory_curve *curve, double busy_cpus,
					 uint32_t sharing_cpus)
{
	struct refill_prices prices = {
		.instruction_ps = curve->levels[REFILL_FIRST_LEVEL].line_ps[REFILL_CHAINED] /
				  INSTRUCTIONS_PER_LOAD,
	};
	for (int level = 0; level < REFILL_OUTER; level++)
		prices.alone[level] = prices.together[level] = prices.abandoned[level] =
			curve->levels[level];
	// Even a thread that keeps its CPU has neighbours in the last cache, and of what all CPUs
	// fetch, only the neighbours' part goes through it.
	busy_cpus = fmax(busy_cpus, 1);
	double neighbours = fmin(busy_cpus, sharing_cpus);
	for (int step = 0; step < REFILL_OUTER_STEPS; step++) {
		prices.alone[REFILL_OUTER + step] =
			price_at(curve->levels, step + log2(neighbours));
		double shared_step = step + log2(neighbours / busy_cpus);
		prices.together[REFILL_OUTER + step] = price_at(curve->levels, shared_step);
		prices.abandoned[REFILL_OUTER + step] = price_at(curve->after_absence, shared_step);
	}
	return prices;
}
