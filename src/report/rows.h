/// The functions of a report in order, each with its measurements and what is known about it.
#pragma once

#include "report/report.h"

struct report_row {
	const struct function *function;
	struct call_stats stats;
	bool patched;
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
