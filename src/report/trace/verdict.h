/// What a trace says as a whole: how much was traced, what that cost, and how the prediction did.
#pragma once

#include "report/trace/rows.h"

struct trace_counts {
	size_t requested;
	/// The part of them that was asked for only while the program ran.
	size_t later;
	size_t patched;
	size_t hit;
	/// The rows that are in none of the above.
	size_t regions;
};

struct trace_counts trace_counts(const report_row_list *rows);

/// The estimated time that measuring added, summed over threads, as shares of the run's elapsed
/// time (or of its threads' time, where that is longer). NAN if it is not known.
struct overhead {
	double all;
	double calls;
	/// The kernel's work in taking them.
	double samples;
	/// hotseat's own threads, which need not be on the program's CPUs.
	double tool;
};

struct overhead trace_overhead(const struct profile *profile, const struct summary *summary);

/// True if the row has every call that the function received while the program ran.
bool trace_calls_complete(const struct profile *profile, const struct report_row *row);

/// True if the cost of tracing is a large part of the row's self time.
bool trace_distorts(const struct profile *profile, const struct report_row *row);

struct agreement {
	/// How many functions each top holds. 0 if there is nothing to compare.
	size_t top;
	/// The share of the traced time that is the self time of the predicted top.
	double covered_share;
	/// How many of the measured top are in the predicted top.
	size_t shared;
};

/// Compares the functions that were patched and have a prediction.
struct agreement trace_agreement(const struct profile *profile, const struct summary *summary);
