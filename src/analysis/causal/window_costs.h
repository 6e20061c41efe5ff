/// What each window of a causal profile cost one progress point, once its queues had settled.
#pragma once

#include "profile/profile.h"

/// Slices added up.
struct slice_sum {
	double duration_ns;
	double visits;
	double in_flight_ns;
	double work_ns;
	double marked_ns;
};

void slice_sum_add(struct slice_sum *sum, const struct window_slice *slice);
/// The time between visits, or the latency. NaN if there is none.
double slice_sum_cost_ns(const struct slice_sum *sum, enum point_kind kind);

/// What the long windows of one treatment showed.
struct long_windows {
	/// See window_subject_key().
	uint64_t subject_key;
	uint32_t count;
	uint64_t longest_ns;
	/// How many of them began clearly faster than they ended.
	uint32_t drifted;
	/// One of them drifted later than `settling_ns`, and no other is long enough to tell.
	bool has_lone_drift;
};

struct window_costs {
	enum point_kind kind;
	/// By window: the slices from `settling_ns` on.
	struct slice_sum *windows;
	/// NULL, or by window: what it saved by chance, as a share of its reference's cost.
	double *luck;
	/// Up to this age, the pace in long windows differed from that at their end.
	uint64_t settling_ns;
	/// Windows that reach beyond twice that have shown no more drift.
	bool has_settled;
	/// How much equal windows of FIRST_SLICE_NS differ, as a share of their cost.
	double scatter;
	/// The same for the time that they take for their work.
	double work_scatter;
	/// The visits differ so much in size that work is the steadier measure.
	bool is_uneven;
	/// The visits come in batches, and only the windows of whole batches count.
	bool has_batches;
	VEC(struct long_windows) long_windows;
	/// Windows of experiments do not end at visits, and have too few for that not to matter.
	bool is_too_sparse;

	/// The slices before any experiment, those in which nothing was slowed, and all.
	struct slice_sum watch;
	struct slice_sum plain;
	struct slice_sum whole;
	double arrivals;
};

/// Guard the result with window_costs_release().
struct window_costs window_costs_take(const struct profile *profile, struct point_id point);
/// The program keeps one CPU busy.
bool window_costs_are_serial(const struct window_costs *costs);
/// The costs with each window's work in place of its visits, at the mean work for a visit. They
/// serve for contrasts only. Guard the result with window_costs_release().
struct window_costs window_costs_by_work(const struct experiments *experiments,
					 const struct window_costs *costs);
void window_costs_release(struct window_costs *costs);

static inline double window_cost_ns(const struct window_costs *costs, uint32_t window)
{
	return slice_sum_cost_ns(&costs->windows[window], costs->kind);
}

static inline double window_cost_share(const struct window_costs *costs, uint32_t window,
				       double reference_ns)
{
	return window_cost_ns(costs, window) / reference_ns +
	       (costs->luck ? costs->luck[window] : 0);
}

/// The same for all windows about one line, or one function.
uint64_t subject_key(const struct profile *profile, struct frame_id line, bool is_function);
/// That of the window's marked line or function, or 0 if it has none.
uint64_t window_subject_key(const struct profile *profile, uint32_t window);
