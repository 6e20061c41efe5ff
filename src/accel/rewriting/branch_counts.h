/// The counters of instrumented code, read from outside its processes, and made into BOLT's
/// profile.
#pragma once

#include <sys/types.h>

#include "accel/image.h"
#include "base/error.h"

struct branch_counts;

/// The caller frees *out with branch_counts_free().
MUST_CHECK struct error *branch_counts_open(const struct code_image *image,
					    struct branch_counts **out);
void branch_counts_free(struct branch_counts *counts);
DEFINE_RELEASE(branch_counts, branch_counts_free)

/// Leaves out what a process has counted so far. A fresh image does not need this.
MUST_CHECK struct error *branch_counts_begin(struct branch_counts *counts, pid_t pid,
					     uint64_t load_bias);
/// Reads a process's counters without stopping it. A later reading replaces an earlier one of the
/// same process, so workers that may end can be read as often as wanted. The error's system_code
/// is ESRCH if the process has ended.
MUST_CHECK struct error *branch_counts_read(struct branch_counts *counts, pid_t pid,
					    uint64_t load_bias);

struct branch_summary {
	size_t process_count;
	/// Functions that ran, and all that were instrumented.
	size_t active_function_count;
	size_t function_count;
	/// Passes through counted edges.
	uint64_t event_count;
	/// The share of those, from 0 to 1, that lie in functions which the profile could name.
	double matched_share;
};

/// Writes the sum over all processes. It is an error if nothing ran, or nothing matched.
MUST_CHECK struct error *branch_counts_write(const struct branch_counts *counts, const char *path,
					     struct branch_summary *out);
