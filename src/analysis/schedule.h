/// Puts the calls of all the threads in a job's log in the order of their starts.
#pragma once

#include "analysis/job.h"
#include "analysis/log_reader.h"

struct scheduled_call {
	uint32_t actor;
	/// The actor makes no call after this one.
	bool is_last;
	struct logged_call call;
};

typedef void call_consumer(void *context, const struct scheduled_call *scheduled);

/// Gives every call of the threads that have a rank to `consume`, which may run in another thread.
/// The times are aligned, or if `alignment` is NULL as the files have them.
void schedule_play(struct job *job, const struct alignment *alignment, call_consumer *consume,
		   void *context);
