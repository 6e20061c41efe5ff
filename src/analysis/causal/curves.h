/// What speeding up each line would gain, from the experiments in a profile. docs/causal-method.md
/// has the method. A *gain* is the share cut from a point's cost, so throughput grows by
/// gain / (1 - gain).
#pragma once

#include "base/estimate.h"
#include "profile/profile.h"

/// Why no gain is given.
enum withheld {
	WITHHELD_NOT,
	/// The point is visited too seldom for experiments.
	WITHHELD_FEW_VISITS,
	/// The experiments were not repeated often enough for the noise.
	WITHHELD_FEW_ROUNDS,
	/// Slowing everything cost more than its due: threads meet more often than delays come.
	WITHHELD_FINE_GRAINED,
	/// Requests piled up: they kept their pace before a slowed program, or some never end.
	WITHHELD_OVERLOADED,
	/// The pace was still changing at the end of the longest windows.
	WITHHELD_UNSETTLED,
	/// Beside the line runs a sleep or I/O, which cannot be slowed, and may take over the lead.
	WITHHELD_OUTSIDE_WAIT,
	/// A latency point's arrivals and departures do not pair up.
	WITHHELD_UNPAIRED,
	/// A clock or a client sets the throughput, and the slowed program fell behind it for good.
	WITHHELD_PACED,
	/// Visits come in batches, with pauses between them that no window spans.
	WITHHELD_PAUSES,
	/// Much of the line's time seems to be in the kernel, which is slowed with all the rest.
	WITHHELD_IN_KERNEL,
	/// Some code runs until a deadline, so slowing it only made it do less.
	WITHHELD_BY_THE_CLOCK,
	/// Threads start so often that following them is much of the cost.
	WITHHELD_SHORT_THREADS,
	WITHHELD_COUNT,
};

/// A word for JSON, such as "few-visits". NULL for WITHHELD_NOT.
const char *withheld_name(enum withheld reason);
/// The cause and the next step: lower case, with no full stop. NULL for WITHHELD_NOT.
const char *withheld_explanation(enum withheld reason);

struct curve_step {
	/// The share cut from the line's time.
	double speedup;
	struct estimate gain;
	/// How often the experiment was repeated.
	uint32_t rounds;
	/// The line was measured together with others, and not by itself.
	bool is_screened;
};

enum verdict {
	/// The interval is too wide to say, or the curve is withheld.
	VERDICT_UNCLEAR,
	VERDICT_HELPS,
	VERDICT_NO_EFFECT,
	VERDICT_HURTS,
};

/// A line or a function.
struct curve_subject {
	/// For a function, its busiest line.
	struct frame_id line;
	bool is_function;
};

/// What the schedule needs to know of a curve, at the headline's speed-up.
struct evidence {
	uint32_t direct_rounds;
	uint32_t alone_rounds;
	/// The margins from noise alone: of the headline, and of the line's own windows.
	double noise;
	double direct_noise;
	/// How far screening may be off, since lines interact.
	double screening_doubt;
	uint32_t long_windows;
	uint64_t longest_window_ns;
	/// One long window drifted, and no other has confirmed or refuted that.
	bool has_lone_drift;
	/// The share by which the work for each visit fell, or rose if negative.
	double work_lag;
};

struct curve {
	struct curve_subject subject;
	struct point_id point;
	uint64_t samples;
	/// Its CPU time while nothing was slowed: as a share of that of all lines in scope, and as
	/// a number of CPUs kept busy.
	double cpu_share;
	double busy_cpus;
	/// The share of the elapsed time that it would have, were it shared out by the work in it.
	double time_share;
	/// The share of the experiments' time since it first ran. The gains are scaled by this.
	double presence;

	enum withheld withheld;
	enum verdict verdict;
	/// The step that ranks the curve: that for halving, or else the nearest. If the curve is
	/// withheld, this is not to be shown.
	struct curve_step headline;
	/// In order of speed-up, without the step at 0. Empty if the curve is withheld.
	VEC(struct curve_step) steps;
	/// Other work did not keep pace with the gain. That is right if it is spinning, or is of no
	/// use to the point. If it feeds a queue that outlasts `evidence.longest_window_ns`, the
	/// gain is too high.
	bool outruns_other_work;
	struct evidence evidence;
};

struct point_result {
	/// In all runs.
	uint64_t visits;
	uint64_t arrivals;
	/// The time between visits, the latency, or the time of a run, while nothing was slowed.
	struct estimate cost_ns;
	/// The cost with everything slowed, over what it should be. Below 1 the program waits for
	/// the outside world, and above 1 the delays disturb it.
	struct estimate self_check;
	/// The CPUs that the lines in scope keep busy.
	double busy_cpus;
	/// How much of each window was passed over for queues to settle.
	uint64_t settling_ns;
	/// How much equal windows of FIRST_SLICE_NS differ, as a share of their cost.
	double scatter;
	/// Its visits differ in size, so the work between them was taken for its progress.
	bool goes_by_work;
	/// Its visits come in batches, which the windows followed.
	bool has_batches;
	/// The windows of experiments that gave a cost.
	uint32_t windows;
	/// If so, the point has no curves, or only withheld ones.
	enum withheld withheld;
};

typedef VEC(struct curve) curve_list;

struct curves {
	/// By point.
	VEC(struct point_result) points;
	/// Of all points: the highest headline first, and the withheld ones last.
	curve_list lines;
	curve_list functions;
	/// Of all lines in scope.
	uint64_t samples;
	/// Lines that had samples, but too few for an experiment.
	size_t untried_lines;
};

/// Below this self-check, the gains are checked against windows that slow a line alone.
#define OUTSIDE_WORLD_CHECK 0.95
/// A gain of which an error would matter.
#define NOTABLE_GAIN 0.04
/// A `work_lag` beyond the noise of sampling.
#define NOTABLE_LAG 0.05

/// Guard the result with curves_release().
struct curves curves_compute(const struct profile *profile);
void curves_release(struct curves *curves);
