/// What a profile's facts say about a parallel job.
#pragma once

#include "profile/profile.h"

/// Whether it is of one rank of a job, or of several.
bool profile_is_of_job(const struct profile *profile);
/// NO_INDEX unless it is of one rank.
uint32_t profile_rank(const struct profile *profile);
/// The thread's own rank, or else the profile's, or NO_INDEX.
uint32_t profile_thread_rank(const struct profile *profile, struct thread_id thread);

/// Whether it stands for a call of the MPI library.
bool function_is_mpi(const struct profile *profile, struct function_id function);
