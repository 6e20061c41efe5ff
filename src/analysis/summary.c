#include "analysis/summary.h"

void summary_release(struct summary *summary)
{
	VEC_FOREACH(thread, &summary->threads)
		vec_release(&thread->functions);
	vec_release(&summary->threads);
	vec_release(&summary->functions);
	vec_release(&summary->tree);
	parallel_region_list_release(&summary->parallel_regions);
	counter_sums_list_release(&summary->counters);
}
