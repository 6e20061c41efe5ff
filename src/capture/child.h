/// Runs the user's command so that signals meant for it reach it, and so that hotseat lives long
/// enough to remove its scratch files. One such command runs at a time.
#pragma once

#include "base/process.h"

/// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT are passed on to the command, and remembered.
MUST_CHECK struct error *child_start(const struct process_options *options, pid_t *out);
/// Returns the status as the shell would.
int child_wait(pid_t pid);
bool child_was_interrupted(void);
/// Ends this process with the signal that interrupted it, if one did. Shells and make stop only
/// for a command that died of the signal. Otherwise, later signals act as they would by default.
void child_resume_interrupt(void);
