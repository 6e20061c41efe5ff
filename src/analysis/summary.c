#include "analysis/summary.h"

void summary_release(struct summary *summary)
{
	VEC_FOREACH(thread, &summary->threads)
		vec_release(&thread->functions);
	vec_release(&summary->threads);
	vec_release(&summary->functions);
	vec_release(&summary->tree);
}
