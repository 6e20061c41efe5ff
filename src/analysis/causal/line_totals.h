/// The work that a causal profile saw in each line and function.
#pragma once

#include "profile/profile.h"

struct line_total {
	/// For a function, its busiest line.
	struct frame_id line;
	uint64_t samples;
	/// Of the CPU time of all lines in scope, while nothing was slowed.
	double share;
	/// It had no samples before this window.
	uint32_t since_window;
	uint64_t kernel_samples;
	/// Its share of a window's work, on average over the experiments' time.
	double time_share;
};

typedef VEC(struct line_total) line_total_list;

struct line_totals {
	/// Those that had samples, the busiest first.
	line_total_list lines;
	line_total_list functions;
	/// From a frame's and a function's index to its place in these.
	struct index_map by_line;
	struct index_map by_function;
	uint64_t samples;
};

/// Guard the result with line_totals_release().
struct line_totals line_totals_sum(const struct profile *profile);
/// Of a line, or of the function that it is in. NULL if that had no samples.
const struct line_total *line_totals_find(const struct line_totals *totals,
					  const struct profile *profile, struct frame_id line,
					  bool of_function);
void line_totals_release(struct line_totals *totals);

/// A function is as good as this line of it, so that one experiment serves both.
bool line_fills_function(const struct line_totals *totals, const struct profile *profile,
			 struct frame_id line);
