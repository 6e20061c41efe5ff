/// Compares the original code with the optimised by running them in turns, so that a load which
/// drifts or a machine which is busy at times affects both alike.
#pragma once

#include "base/error.h"
#include "base/estimate.h"

/// The visits to the progress point, and the time that they took.
struct trial_window {
	/// 0 if none came in all the time that was allowed.
	uint64_t visits;
	uint64_t elapsed_ns;
	/// 0 if it is not known.
	uint64_t cpu_ns;
};

struct trial_subject {
	/// Has the program run one code or the other for about `length_ns`.
	struct error *(*observe)(void *context, bool is_optimised, uint64_t length_ns,
				 struct trial_window *out);
	void *context;
};

enum trial_verdict {
	/// The original code made too little progress to compare with.
	TRIAL_UNMEASURED,
	TRIAL_NOT_SLOWER,
	TRIAL_SLOWER,
	/// Twice over, the original code made progress and the optimised made none.
	TRIAL_STALLED,
};

struct trial_result {
	enum trial_verdict verdict;
	/// As in struct job_status.
	struct estimate gain;
	struct estimate cpu_gain;
};

/// Takes about `duration_ns`, and twice that if it is not clear by then which code is faster. Slow
/// progress makes it longer. Either code may be running afterwards.
MUST_CHECK struct error *trial_run(const struct trial_subject *subject, uint64_t duration_ns,
				   struct trial_result *out);
