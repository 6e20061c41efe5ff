/// Runs the measured program as hotseat's child. From supervisor_start() on, signals that would end
/// hotseat no longer do: those meant for the program are passed on, and hotseat outlives it to
/// finish the profile. The program starts with the signal mask and dispositions that hotseat was
/// given.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/process.h"

struct supervisor;

/// Starts the program. `doorbell` is a futex, increased and woken when the program ends or a
/// signal comes. The caller frees *out with supervisor_free().
MUST_CHECK struct error *supervisor_start(char *const *argv, char *const *settings,
					  _Atomic uint32_t *doorbell, struct supervisor **out);
/// Stops watching. The program is left as it is.
void supervisor_free(struct supervisor *supervisor);
DEFINE_RELEASE(supervisor, supervisor_free)

/// Returns true once the program has ended, with its status as waitpid() gives it.
bool supervisor_has_ended(const struct supervisor *supervisor, int *wait_status);
/// True once hotseat has been asked to stop: by Ctrl-C, SIGTERM, SIGHUP or SIGQUIT.
bool supervisor_was_interrupted(const struct supervisor *supervisor);
