/// The raw measurements of `hotseat causal`, from which analysis/causal/curves.h makes the curves.
/// They are few, so a `struct profile` holds them like its definitions. A line is a frame.
#pragma once

#include <stdbool.h>

#include "base/vec.h"
#include "profile/ids.h"

enum point_kind {
	/// Its cost is the time between two visits.
	POINT_THROUGHPUT,
	/// Its cost is the time from an arrival to the departure, which counts as the visit.
	POINT_LATENCY,
	/// Its cost is the time of a whole run, and the end is the visit.
	POINT_END_TO_END,
	POINT_KIND_COUNT,
};

struct progress_point {
	const char *name;
	enum point_kind kind;
};

enum window_kind {
	/// Nothing is slowed, while waiting for progress. It is no part of an experiment.
	WINDOW_WATCH,
	WINDOW_PLAIN,
	/// Everything is slowed alike.
	WINDOW_ALL,
	/// Everything is slowed but the marked lines, which are about half of those screened.
	WINDOW_SCREEN,
	/// Everything is slowed, and the one marked line less than the rest.
	WINDOW_BUT_LINE,
	/// The same for the marked lines of one function.
	WINDOW_BUT_FUNCTION,
	/// Only the marked lines are slowed.
	WINDOW_LINE_ALONE,
	WINDOW_FUNCTION_ALONE,
	/// Nothing is slowed, and blocked threads are unwound, which disturbs them too much for a
	/// comparison.
	WINDOW_BLOCKED,
	WINDOW_KIND_COUNT,
};

enum {
	/// Slowdowns are in thousandths of the time at full speed.
	FULL_SPEED = 1000,
	MAX_SLOWDOWN = 100 * FULL_SPEED,
};

/// A stretch of time in which the slowdowns stay the same. The windows of a *round* follow each
/// other in a random order, and are compared only with each other. A round is stored when it is
/// planned, so a window may have no slices.
struct window {
	enum window_kind kind;
	bool opens_round;
	/// It is kept up for longer than the others, to see whether queues had settled.
	bool is_long;
	uint32_t marked_slowdown;
	uint32_t other_slowdown;
};

/// In order of window.
struct window_mark {
	uint32_t window;
	struct frame_id line;
};

/// A window's first *stage* ends at this age, and each further one at twice the last. No slice
/// reaches far into the next stage.
#define FIRST_SLICE_NS UINT64_C(20000000)

enum slice_role {
	/// The program was still getting used to the window, or the window was cut short.
	SLICE_UNUSED,
	SLICE_TIMED,
	/// It begins and ends at a visit, so that even one visit gives the cost.
	SLICE_ALIGNED,
	/// It begins and ends at the first visit after a pause, and so has whole batches.
	SLICE_OF_BATCHES,
	SLICE_ROLE_COUNT,
};

/// What one point saw in a part of a window. The slices of a point cover all its visits.
struct window_slice {
	uint32_t window;
	struct point_id point;
	enum slice_role role;
	/// From the start of the window to that of the slice.
	uint64_t age_ns;
	uint64_t duration_ns;
	uint64_t visits;
	/// For a latency point: the arrivals, and the integral of those that had not departed.
	uint64_t arrivals;
	uint64_t in_flight_ns;
	/// CPU time in the lines in scope, without delays, and its part in the marked lines.
	uint64_t work_ns;
	uint64_t marked_ns;
};

/// Work that was seen in a line. Those of one line add up.
struct line_time {
	struct frame_id line;
	uint64_t samples;
	/// CPU time while nothing was slowed.
	uint64_t plain_ns;
	/// The window from which on it was seen.
	uint32_t since_window;
	/// An estimate of those in the kernel on its behalf, which no experiment speeds up.
	uint64_t kernel_samples;
	/// Its part of the experiments' time, at full speed, if each slice is shared out among the
	/// lines by their work in it.
	uint64_t apportioned_ns;
};

/// How often a thread was found blocked in a system call that may wait for the outside world. A
/// window that was looked at has one with a `tid` of 0, even if no thread was.
struct outside_wait {
	uint32_t window;
	uint32_t tid;
	uint32_t system_call;
	/// How often the threads were looked at.
	uint32_t looks;
	uint32_t waiting;
};

struct experiments {
	VEC(struct progress_point) points;
	VEC(struct window) windows;
	VEC(struct window_mark) marks;
	VEC(struct window_slice) slices;
	VEC(struct line_time) line_times;
	VEC(struct outside_wait) waits;
};

struct profile;

enum {
	MAX_POINTS = 1024
};

/// Copies the name. Equal points get one id.
struct point_id profile_intern_point(struct profile *profile, struct progress_point point);
/// Adds all of `part`'s to `whole`. `frames` has the index in `whole` of each frame of `part`.
void experiments_merge(struct profile *whole, const struct experiments *part,
		       const uint32_t *frames);
void experiments_release(struct experiments *experiments);

/// The end of the stage that an age is in.
static inline uint64_t stage_end_ns(uint64_t age_ns)
{
	uint64_t end_ns = FIRST_SLICE_NS;
	while (end_ns <= age_ns)
		end_ns *= 2;
	return end_ns;
}

struct mark_list {
	const struct window_mark *items;
	size_t count;
};

/// Valid until marks are added.
struct mark_list window_marks(const struct experiments *experiments, uint32_t window);
/// The index after the last window of the round that `window` is in.
uint32_t window_round_end(const struct experiments *experiments, uint32_t window);

/// It is compared with no other, and so may be disturbed.
static inline bool window_is_free(const struct window *window)
{
	return window->kind == WINDOW_WATCH || window->kind == WINDOW_BLOCKED;
}

static inline bool window_slows_nothing(const struct window *window)
{
	return window_is_free(window) || window->kind == WINDOW_PLAIN;
}

/// The share cut from the marked lines' time, against the rest, in whole percent.
static inline int window_speedup_percent(const struct window *window)
{
	return (int)(100.5 - 100.0 * window->marked_slowdown / window->other_slowdown);
}
