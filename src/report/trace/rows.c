#include "report/trace/rows.h"

#include <string.h>

#include "profile/facts.h"

static void add_history(const struct profile *profile, struct report_row *row)
{
	uint32_t index = row->stats.function.index;
	uint64_t from_ns = profile_count(profile, FACT_OF_FUNCTION, index, FACT_TRACED_FROM_NS);
	uint64_t drops = profile_count(profile, FACT_OF_FUNCTION, index, FACT_TIMES_DROPPED);
	row->is_standby = profile_count(profile, FACT_OF_FUNCTION, index, FACT_STANDBY);
	row->is_found_by_samples =
		profile_count(profile, FACT_OF_FUNCTION, index, FACT_FOUND_BY_SAMPLES);
	row->is_requested = !row->is_standby && (from_ns > 0 || row->skipped || row->patched ||
						 !row->is_found_by_samples);
	row->is_named = profile_count(profile, FACT_OF_FUNCTION, index, FACT_NAMED);
	row->is_predicted_hot = profile_count(profile, FACT_OF_FUNCTION, index, FACT_PREDICTED_HOT);
	row->is_kept_out = profile_count(profile, FACT_OF_FUNCTION, index, FACT_KEPT_OUT);
	row->is_too_late = row->patched && from_ns > 0 && call_stats_calls(&row->stats) == 0;
	if (row->is_too_late)
		row->put_off = profile_text(profile, FACT_OF_FUNCTION, index, FACT_PUT_OFF);
	row->patched &= !row->is_too_late;
	row->is_partial = row->patched && function_is_partly_traced(profile, row->stats.function);
	if (!row->is_partial)
		return;
	row->from_ns = from_ns;
	row->until_ns = profile_count(profile, FACT_OF_FUNCTION, index, FACT_TRACED_UNTIL_NS);
	row->gaps = drops - (drops > 0 && row->until_ns > 0);
}

static struct report_row make_row(const struct profile *profile, const struct call_stats *stats)
{
	uint32_t index = stats->function.index;
	struct report_row row = {
		.function = &profile->functions.items[index],
		.stats = *stats,
		// A file that was cut short can have a function's calls but not yet the fact.
		.patched = call_stats_calls(stats) > 0 ||
			   profile_count(profile, FACT_OF_FUNCTION, index, FACT_PATCHED),
		.region = profile_text(profile, FACT_OF_FUNCTION, index, FACT_REGION),
		.skipped = profile_text(profile, FACT_OF_FUNCTION, index, FACT_SKIPPED),
	};
	const struct fact *share =
		profile_find_fact(profile, FACT_OF_FUNCTION, index, FACT_PREDICTED_SHARE);
	row.has_prediction = share && share->number >= 0;
	row.predicted_share = row.has_prediction ? share->number : 0;
	row.is_muted = stats->untimed_calls > 0 && function_is_muted(profile, stats->function);
	row.lacks_files = row.patched && !row.region &&
			  profile_count(profile, FACT_OF_FUNCTION, index, FACT_FILE_COUNT) !=
				  profile_count(profile, FACT_OF_RUN, 0, FACT_FILE_COUNT);
	add_history(profile, &row);
	return row;
}

static int compare_by(const struct report_row *a, const struct report_row *b,
		      enum report_order order)
{
	switch (order) {
	case ORDER_SELF:
		return COMPARE(b->stats.self_ns, a->stats.self_ns);
	case ORDER_TOTAL:
		return COMPARE(b->stats.total_ns, a->stats.total_ns);
	case ORDER_CALLS:
		return COMPARE(call_stats_calls(&b->stats), call_stats_calls(&a->stats));
	case ORDER_MEAN:
		return COMPARE(call_stats_mean_ns(&b->stats), call_stats_mean_ns(&a->stats));
	case ORDER_WORST:
		return COMPARE(b->stats.worst_ns, a->stats.worst_ns);
	case ORDER_PREDICTED:
		return COMPARE(b->predicted_share, a->predicted_share);
	case ORDER_NAME:
		return strcmp(a->function->name, b->function->name);
	}
	return 0;
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct report_row *a = left;
	const struct report_row *b = right;
	int result = compare_by(a, b, *(enum report_order *)order);
	if (result == 0)
		result = COMPARE(b->stats.cpu_self_ns, a->stats.cpu_self_ns);
	return result ? result : COMPARE(a->stats.function.index, b->stats.function.index);
}

report_row_list report_rows(const struct profile *profile, const call_stats_list *functions,
			    enum report_order order)
{
	report_row_list rows = {0};
	VEC_FOREACH(stats, functions) {
		// Nobody asked for a standby, so one that was never seen is no news.
		if (call_stats_calls(stats) > 0 || stats->cpu_total_ns > 0 ||
		    !profile_count(profile, FACT_OF_FUNCTION, stats->function.index, FACT_STANDBY))
			VEC_PUSH(&rows, make_row(profile, stats));
	}
	if (rows.count > 1)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows, &order);
	return rows;
}

double report_share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}
