/// A flame graph as one SVG file. It is a whole picture without its script, which adds zooming and
/// searching in a browser.
#pragma once

#include <stdio.h>

#include "analysis/stack_set.h"

enum {
	FLAME_MAX_BOXES = 10000,
	FLAME_MAX_DEPTH = 400,
};

struct flame_counts {
	size_t boxes;
	/// Paths that were too narrow or too deep for a box. Their value is in their callers'
	/// width.
	size_t left_out;
	/// To fit the depth, functions that call themselves were given one box.
	bool recursion_folded;
};

/// The set must be settled. The caller checks the stream for errors.
struct flame_counts flame_graph_write(const struct stack_set *stacks, struct metric_id metric,
				      FILE *out);
