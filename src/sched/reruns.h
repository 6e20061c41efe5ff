/// Further runs of a program after the one that is watched. They read the same input, their output
/// is discarded, and they must end as the first did.
#pragma once

#include "target/supervisor.h"

struct reruns;

/// Call this just before the first run, which is to read *stdin_fd_out. `prepare` is a shell
/// command to run before each run, starting now, or NULL. The caller frees *out with reruns_free().
MUST_CHECK struct error *reruns_new(const char *prepare, int *stdin_fd_out, struct reruns **out);
void reruns_free(struct reruns *reruns);
DEFINE_RELEASE(reruns, reruns_free)

/// Call this once the first run has ended under `supervisor`, which is borrowed from then on. It
/// gives the calling thread its usual time slice back. The error says why there can be no further
/// run.
MUST_CHECK struct error *reruns_end_first(struct reruns *reruns, struct supervisor *supervisor);

/// Gets ready for a run, and fills in its streams. It fails once hotseat is interrupted.
MUST_CHECK struct error *reruns_begin(struct reruns *reruns, struct process_options *streams_out);
/// Call this after the run, with its status as the shell gives it. Fails if the run is of no use.
MUST_CHECK struct error *reruns_end(struct reruns *reruns, int status);

int reruns_first_status(const struct reruns *reruns);
/// The status of the last run that ended unlike the first, or 0.
int reruns_failed_status(const struct reruns *reruns);
/// The time slice that hotseat was started with, as scheduling_slice_ns() gives it.
uint64_t reruns_usual_slice_ns(const struct reruns *reruns);
