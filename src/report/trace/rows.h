/// The functions of a report in order, each with its measurements and what is known about it.
#pragma once

#include "report/report.h"

struct report_row {
	const struct function *function;
	struct call_stats stats;
	/// It was traced, for all of the run or for a part.
	bool patched;
	/// It was chosen at the start, or later as hot.
	bool is_requested;
	/// It was not chosen at the start.
	bool is_found_by_samples;
	bool is_named;
	bool is_predicted_hot;
	bool is_kept_out;
	bool is_standby;
	/// It was patched while the program ran, and not called after that.
	bool is_too_late;
	/// If so, why that patch was put off, or NULL if it was not.
	const char *put_off;
	/// It was traced from `from_ns`, until `until_ns` unless that is 0, with so many gaps.
	bool is_partial;
	/// It has all calls, but only the first ones have times.
	bool is_muted;
	/// Some of the files that were added together did not trace it.
	bool lacks_files;
	uint64_t from_ns;
	uint64_t until_ns;
	uint64_t gaps;
	/// What FACT_REGION says, or NULL for a real function.
	const char *region;
	/// Why it was not patched, or NULL.
	const char *skipped;
	bool has_prediction;
	double predicted_share;
};

typedef VEC(struct report_row) report_row_list;

/// The rows borrow from the profile. Guard the result with vec_release().
report_row_list report_rows(const struct profile *profile, const call_stats_list *functions,
			    enum report_order order);

/// `part / whole`, and 0 if there is no whole.
double report_share(uint64_t part, uint64_t whole);
