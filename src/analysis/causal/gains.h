/// From the contrasts of one line or function to its curve: the corrections, the allowances for
/// what noise does not cover, and the reasons to withhold it.
#pragma once

#include "analysis/causal/contrasts.h"
#include "analysis/causal/curves.h"

/// What holds for all curves of a point.
struct gain_context {
	const struct window_costs *costs;
	/// One for each slowdown.
	const struct contrast *self_checks;
	size_t self_check_count;
	/// The self-check with the most rounds, or NULL.
	const struct contrast *main_check;
	/// The share of the plain time that a thread sleeps or does I/O for the visits.
	struct estimate paced_wait;
	/// The CPU time of one sample, over the plain cost.
	double sample_share;
	/// The share of the plain cost that may be hotseat's work for new threads.
	double start_share;
	/// The contrasts are those of work_progress_compare().
	bool goes_by_work;
	/// Some work takes its time by a clock, whatever its speed.
	bool has_work_by_clock;
};

/// Completes a curve that has its subject, its CPU time, and its point's reason to be
/// withheld, if any.
/// The contrasts are all of that subject.
void gains_fill_curve(const struct gain_context *context, const struct contrast *contrasts,
		      size_t count, struct curve *curve);
enum verdict gain_verdict(struct estimate gain);
