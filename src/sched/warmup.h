/// How much of a loop's time goes into running slower after a switch-in than once warm. This is
/// arithmetic on samples alone; docs/sched-costs.md explains the methods.
#pragma once

#include "base/clock.h"
#include "sched/loops.h"
#include "symbols/unwinder.h"

/// A thread that has had its CPU for this long counts as warm.
#define WARMUP_HORIZON_NS (20 * NS_PER_MS)

enum {
	/// Slices are dealt into so many folds, whose results give the variance.
	WARMUP_FOLDS = 16,
	/// Fewer samples than this say nothing on their own.
	WARMUP_MIN_SAMPLES = 64,
	STACK_SLOTS = 32,
};

/// A sample of user code.
struct aged_sample {
	struct code_location location;
	/// The time since its thread was switched in.
	uint64_t age_ns;
	/// Tells that stay on a CPU from all others.
	uint64_t slice;
	uint32_t thread;
	/// It stands for an amount of work, such as so many instructions, and not for time.
	bool is_work;
	/// Its slice began after a preemption or a yield.
	bool follows_preemption;
	struct loop_site site;
	/// By DWARF number.
	uint64_t registers[UNWIND_RIP];
	/// From the stack pointer up. The lower half of a wider counter counts as well.
	uint32_t stack_slots[STACK_SLOTS];
};

/// Samples in order of age.
struct sample_span {
	const struct aged_sample **items;
	size_t count;
};

/// Lost time, counted in samples. Noise may make it negative. A zeroed one is no result.
struct warmup_loss {
	bool is_known;
	double samples;
	double variance;
	/// The speed was seen to stay level over the later half of the work.
	bool has_settled;
	/// The loop was seen to run several times in a slice.
	bool has_several_passes;
};

/// Work that was done in the time that some samples stand for.
struct work_sum {
	double samples;
	double work;
	double squares;
};

enum {
	/// Bands of age, by rank, which are narrow at both ends.
	AGE_BANDS = 14
};

/// Work by band of age.
struct work_curve {
	struct work_sum bands[AGE_BANDS];
};

/// The bands from `first` up to `end`.
struct warm_bands {
	size_t first;
	size_t end;
};

size_t warmup_fold(const struct aged_sample *sample);
/// The band of the sample at `rank` in a span of `count`.
size_t warmup_band(size_t rank, size_t count);
/// The bands at which a reference may start: what is before it must be of many slices, and within
/// the horizon.
struct warm_bands warmup_allowed_starts(struct sample_span span);

void work_sum_add(struct work_sum *sum, struct work_sum more);
struct work_sum work_curve_sum(const struct work_curve *curve, size_t first, size_t end);

/// Chooses the reference from the `others`, and returns the loss in the `fold` alone, so that no
/// choice is fitted to the noise that it is then judged on. Returns false if nothing will do.
bool warmup_fold_loss(const struct work_curve *others, const struct work_curve *fold,
		      struct warm_bands allowed, double *out);
/// Adds up the folds' losses.
struct warmup_loss warmup_total(const double losses[WARMUP_FOLDS]);
/// From the speed that was measured at each sample, in any unit, or NaN where none was.
struct warmup_loss warmup_from_speeds(struct sample_span span, const double *speeds);
/// From samples of work in the same code.
struct warmup_loss warmup_from_work(struct sample_span span, struct sample_span work);

/// Spearman's correlation between age and a value for each sample, which may have ties.
double warmup_age_correlation(const double *values, size_t count);
