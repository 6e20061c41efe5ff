#include "report/trace/verdict.h"

#include <math.h>

#include "profile/facts.h"

enum {
	AGREEMENT_TOP = 5,
	/// Calls are too short to time if they last less than this many times their cost.
	MIN_COSTS_PER_CALL = 4,
};

struct trace_counts trace_counts(const report_row_list *rows)
{
	struct trace_counts counts = {0};
	VEC_FOREACH(row, rows) {
		counts.regions += row->region != NULL;
		if (row->region || !row->is_requested)
			continue;
		counts.requested++;
		counts.later += row->is_found_by_samples && !row->is_named;
		counts.patched += row->patched || row->is_too_late;
		counts.hit += call_stats_calls(&row->stats) > 0;
	}
	return counts;
}

/// What a wrapper adds to a fruitless poll of MPI, as `scripts/bench mpi` finds it.
#define POLL_COST_NS 6.0

struct overhead trace_overhead(const struct profile *profile, const struct summary *summary)
{
	const struct fact *cost = profile_find_fact(profile, FACT_OF_RUN, 0, FACT_CALL_COST_NS);
	uint64_t elapsed_ns = profile_count(profile, FACT_OF_RUN, 0, FACT_ELAPSED_NS);
	if (!cost || elapsed_ns == 0)
		return (struct overhead){NAN, NAN, NAN, NAN};
	double busy_ns = (double)(summary->samples ? summary->cpu_ns : summary->traced_ns);
	double ranks_ns = profile_number(profile, FACT_OF_RUN, 0, FACT_SUMMED_ELAPSED_NS);
	double whole_ns = fmax(fmax((double)elapsed_ns, ranks_ns), busy_ns);
	double counted_ns = cost->number * (double)summary->timed_calls +
			    POLL_COST_NS * (double)summary->merged_calls;
	VEC_FOREACH(stats, &summary->functions)
		counted_ns += (double)stats->timed_calls * profile_number(profile, FACT_OF_FUNCTION,
									  stats->function.index,
									  FACT_EXTRA_COST_NS);
	// Samples also see the hooks of dropped functions whose patches could not be taken out.
	double calls_ns =
		fmax(counted_ns, profile_number(profile, FACT_OF_RUN, 0, FACT_HOOK_CPU_NS));
	struct overhead overhead = {
		.calls = fmin(calls_ns / whole_ns, 1),
		.samples =
			profile_number(profile, FACT_OF_RUN, 0, FACT_SAMPLING_COST_NS) / whole_ns,
		.tool = profile_number(profile, FACT_OF_RUN, 0, FACT_TOOL_CPU_NS) / whole_ns,
	};
	overhead.all = fmin(overhead.calls + overhead.samples + overhead.tool, 1);
	return overhead;
}

bool trace_calls_complete(const struct profile *profile, const struct report_row *row)
{
	return row->patched && !row->is_partial && !row->skipped && !row->lacks_files &&
	       profile_has_all_calls(profile);
}

bool trace_distorts(const struct profile *profile, const struct report_row *row)
{
	double cost_ns = profile_number(profile, FACT_OF_RUN, 0, FACT_CALL_COST_NS);
	return (double)row->stats.self_ns <
	       MIN_COSTS_PER_CALL * cost_ns * (double)row->stats.timed_calls;
}

static report_row_list comparable_rows(const struct profile *profile, const struct summary *summary,
				       enum report_order order)
{
	report_row_list rows = report_rows(profile, &summary->functions, order);
	size_t kept = 0;
	VEC_FOREACH(row, &rows)
		if (row->patched && !row->is_partial && row->has_prediction)
			rows.items[kept++] = *row;
	rows.count = kept;
	return rows;
}

struct agreement trace_agreement(const struct profile *profile, const struct summary *summary)
{
	AUTO(vec_release) report_row_list measured = comparable_rows(profile, summary, ORDER_SELF);
	AUTO(vec_release)
	report_row_list predicted = comparable_rows(profile, summary, ORDER_PREDICTED);

	// A top that held most of the candidates would agree with any measurement.
	struct agreement agreement = {0};
	while (agreement.top < AGREEMENT_TOP && agreement.top < measured.count / 2 &&
	       measured.items[agreement.top].stats.self_ns > 0)
		agreement.top++;

	uint64_t covered_ns = 0;
	for (size_t i = 0; i < agreement.top; i++) {
		covered_ns += predicted.items[i].stats.self_ns;
		for (size_t j = 0; j < agreement.top; j++)
			agreement.shared +=
				predicted.items[i].function == measured.items[j].function;
	}
	agreement.covered_share = report_share(covered_ns, summary->traced_ns);
	return agreement;
}
