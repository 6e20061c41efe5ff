/// Writes weights as a gzipped pprof profile, with lines, inlined frames and threads.
#pragma once

#include <stdio.h>

#include "profile/stacks.h"

struct pprof_request {
	const struct profile *profile;
	const weight_list *weights;
	/// What pprof shows first. Of the other metrics, those with any weight are written.
	struct metric_id metric;
	/// The weights' threads are real, and become labels.
	bool has_threads;
};

struct pprof_counts {
	uint64_t samples;
	size_t metrics;
	/// Names that were not UTF-8, as the format demands.
	uint64_t changed_names;
};

/// The caller checks the stream for errors.
struct pprof_counts pprof_write(const struct pprof_request *request, FILE *out);
