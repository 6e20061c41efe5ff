/// The runs of `hotseat causal` in one or more files, added together.
#pragma once

#include "base/error.h"
#include "profile/causal_facts.h"
#include "profile/stacks.h"

/// A zeroed one is empty.
struct causal_runs {
	struct profile profile;
	/// Time blocked, or the weights of a profile of Coz's. Each stack is one line.
	weight_list blocked;
};

/// True for a regular file that is a profile of this kind.
bool causal_runs_are_in(const char *path);
/// Fails for a file of another build or scope than those before it.
MUST_CHECK struct error *causal_runs_add_file(struct causal_runs *runs, const char *path);
void causal_runs_release(struct causal_runs *runs);

struct line_samples {
	struct frame_id line;
	/// Of all threads and goroutines together.
	uint64_t time_ns;
	uint64_t samples;
};

typedef VEC(struct line_samples) line_samples_list;

/// Both give the longest first. Guard the result with vec_release().
line_samples_list causal_runs_busy_lines(const struct causal_runs *runs);
/// While a request of `latency_point` was open, or if that is NULL at any time.
line_samples_list causal_runs_blocked_lines(const struct causal_runs *runs,
					    const char *latency_point);
/// The windows in which something was slowed.
size_t causal_runs_count_experiments(const struct causal_runs *runs);
