/// Shares independent jobs among the CPUs.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/// How many things are worth doing at once: the CPUs that the process may use, up to a limit.
size_t parallel_width(void);

/// `is_own_thread` is true on the thread that called parallel_run().
typedef void parallel_job(void *context, size_t index, bool is_own_thread);

/// Does the job for each index below `count`, and returns when all are done. The calling thread
/// takes part, so the jobs get done even if no other thread can be started.
void parallel_run(size_t count, parallel_job *job, void *context);
