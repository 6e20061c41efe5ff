/// The list of this process's modules, by which hotseat patches them from outside.
#pragma once

#include "session.h"

#pragma GCC visibility push(hidden)
extern struct roster roster;
#pragma GCC visibility pop

/// Call it once, after joining the session.
void roster_start(void);
/// Waits until hotseat is not writing to any module, and keeps it from doing so.
void roster_begin_change(void);
void roster_end_change(void);
/// Tells hotseat that samples there are none of the program's.
void roster_announce_thunks(struct thunk_area area);
