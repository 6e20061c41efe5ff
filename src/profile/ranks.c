#include "profile/ranks.h"

#include <string.h>

#include "profile/facts.h"
#include "profile/format.h"

/// NO_INDEX if it has none that can be true.
static uint32_t rank_of(const struct profile *profile, enum fact_subject subject, uint32_t index)
{
	const struct fact *fact = profile_find_fact(profile, subject, index, FACT_RANK);
	return fact && fact->number >= 0 && fact->number < MAX_RANKS ? (uint32_t)fact->number
								     : NO_INDEX;
}

bool profile_is_of_job(const struct profile *profile)
{
	return rank_of(profile, FACT_OF_RUN, 0) != NO_INDEX ||
	       profile_text(profile, FACT_OF_RUN, 0, FACT_JOB) ||
	       profile_count(profile, FACT_OF_RUN, 0, FACT_RANK_COUNT);
}

uint32_t profile_rank(const struct profile *profile)
{
	return profile_count(profile, FACT_OF_RUN, 0, FACT_RANKS_READ)
		       ? NO_INDEX
		       : rank_of(profile, FACT_OF_RUN, 0);
}

uint32_t profile_thread_rank(const struct profile *profile, struct thread_id thread)
{
	uint32_t own = rank_of(profile, FACT_OF_THREAD, thread.index);
	return own != NO_INDEX ? own : profile_rank(profile);
}

bool function_is_mpi(const struct profile *profile, struct function_id function)
{
	const char *label = profile_text(profile, FACT_OF_FUNCTION, function.index, FACT_REGION);
	return label && strcmp(label, REGION_LABEL_MPI) == 0;
}
