/// The loop in which each thread spends its life: run translated code, and see to why it stopped.
#pragma once

#include "thread.h"

/// Starts the thread at its `pc`. The caller has adopted it, and has all signals blocked.
_Noreturn void dispatch_run(struct thread *thread);
