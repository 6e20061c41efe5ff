/// What the program learns about the processor. Libraries choose their routines by it, so by
/// default it is the same on every machine: a Haswell, less any feature that the real one lacks.
#pragma once

#include "thread.h"

/// With `native`, the program sees the real processor.
void identity_init(bool native);

/// These carry out the instruction on the thread's registers.
void identity_cpuid(struct thread *thread);
/// Returns false where the instruction would fault.
bool identity_xgetbv(struct thread *thread);
