/// Gets hotseat its own share of the CPUs beside a process that it attaches to.
///
/// Started from the same shell as a program with 2,000 runnable threads, it would get a thousandth
/// of a CPU, and take minutes to attach. The kernel shares CPUs among sessions first, unless a
/// control group does that.
#pragma once

#include <stdbool.h>

/// Returns true where the work is to go on: in a child that leads a new session, or here if there
/// can be none. Otherwise it has passed signals on to that child until its end, and sets its exit
/// status. The priority is raised too where that is allowed, so no program may be started after it.
bool own_session_enter(int *out_status);
