/// Puts the calls of all the threads in a job's log in the order of their starts.
#pragma once

#include "analysis/mpi/job.h"
#include "analysis/mpi/log_reader.h"

/// `is_last` says that the actor makes no call after this one.
typedef void call_consumer(void *context, uint32_t actor, const struct logged_call *call,
			   bool is_last);

/// Gives every call of the threads that have a rank to `consume`, which may run in another thread.
/// The times are aligned, or if `alignment` is NULL as the files have them.
void schedule_play(struct job *job, const struct alignment *alignment, call_consumer *consume,
		   void *context);
