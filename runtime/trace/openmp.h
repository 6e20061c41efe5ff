/// Follows OpenMP's parallel regions, barriers and tasks, in libgomp and in libomp alike.
///
/// Their entry points are watched. The watch sends the call through a wrapper here, which has each
/// thread of the team run the region's body through a function of ours. OMPT stays the program's.
#pragma once

#include "hooks.h"
#include "wire/trace_event.h"

/// Changes the frame, so that the call is followed.
void openmp_divert(enum wire_watch watch, struct hook_frame *frame);
