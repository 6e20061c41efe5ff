/// What the programs of the causal benchmark share. Each does pieces of work with names, one to a
/// line, and its arguments can really speed one up:
///
///     PROGRAM SHAPE SECONDS [NAME SPEEDUP]
///
/// It prints the nanoseconds between its visits, or its latency, leaving out the first fifth of the
/// run. GRAIN in the environment multiplies all work and sleep. Build with -DWITH_COZ for Coz.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_COZ
#include <coz.h>
#define PROGRESS() COZ_PROGRESS_NAMED("item")
#define BEGIN() COZ_BEGIN("request")
#define END() COZ_END("request")
#else
#include "hotseat.h"
#define PROGRESS() HOTSEAT_PROGRESS("item")
#define BEGIN() HOTSEAT_BEGIN("request")
#define END() HOTSEAT_END("request")
#endif

/// A step takes four cycles, so this is right at 3.2 GHz.
#define STEPS_IN_MICROSECOND 800

static const char *faster_name = "";
static double speedup;
static double grain = 1;
static double run_ns;
static double start_ns;

static inline double now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static inline uint64_t steps_of(const char *name, double microseconds)
{
	double kept = strcmp(name, faster_name) == 0 ? 1 - speedup : 1;
	return (uint64_t)(microseconds * grain * kept * STEPS_IN_MICROSECOND);
}

/// Each step waits for the last, so its speed hardly depends on the core's other thread.
#define WORK(name, microseconds)                                                             \
	for (uint64_t left = steps_of(name, microseconds), value = left; left > 0; left--) { \
		value = value * value + left;                                                \
		__asm__ volatile("" : "+r"(value));                                          \
	}

static inline void rest(double microseconds)
{
	int64_t ns = (int64_t)(1e3 * microseconds * grain);
	nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

/// Returns the shape.
static inline const char *read_arguments(int count, char **arguments)
{
	if (count != 3 && count != 5) {
		fprintf(stderr, "usage: %s SHAPE SECONDS [NAME SPEEDUP]\n", arguments[0]);
		exit(2);
	}
	run_ns = 1e9 * strtod(arguments[2], NULL);
	if (count == 5) {
		faster_name = arguments[3];
		speedup = strtod(arguments[4], NULL);
	}
	const char *grain_text = getenv("GRAIN");
	if (grain_text)
		grain = strtod(grain_text, NULL);
	start_ns = now_ns();
	return arguments[1];
}

enum {
	BLOCKS = 12
};

static inline int compare_numbers(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

/// The mean of the middle half, which leaves out what the machine disturbed.
static inline double middle_mean(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare_numbers);
	int trimmed = count / 4;
	double sum = 0;
	for (int i = trimmed; i < count - trimmed; i++)
		sum += values[i];
	return sum / (count - 2 * trimmed);
}

/// Counts a visit, or a request that began at `begin_ns` if that is not 0. One thread at a time may
/// call it. Once the time is up it prints the result, and returns false.
static inline bool tally(double begin_ns)
{
	static double last_ns;
	static double sum_ns;
	static double visits;
	static double costs_ns[BLOCKS];
	static int blocks;
	double time_ns = now_ns();
	double first_ns = start_ns + run_ns / 5;
	if (last_ns > first_ns) {
		sum_ns += time_ns - (begin_ns > 0 ? begin_ns : last_ns);
		visits++;
	}
	last_ns = time_ns;
	if (visits == 0 ||
	    time_ns < first_ns + (start_ns + run_ns - first_ns) * (blocks + 1) / BLOCKS)
		return true;
	costs_ns[blocks++] = sum_ns / visits;
	sum_ns = visits = 0;
	if (blocks < BLOCKS && time_ns < start_ns + run_ns)
		return true;
	printf("%.0f\n", middle_mean(costs_ns, blocks));
	fflush(stdout);
	return false;
}

/// Ends the program once the time is up.
static inline void visit(void)
{
	PROGRESS();
	if (!tally(0))
		exit(0);
}
