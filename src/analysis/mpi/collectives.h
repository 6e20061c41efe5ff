/// The part of a replay that matches collectives: the nth on a communicator is the same operation
/// on all its members.
#pragma once

#include "analysis/mpi/replay_state.h"

struct collectives;

struct collectives *collectives_new(struct replay *replay);

// These are steps of the call that is being replayed.
void collectives_start(struct collectives *collectives, const struct collective_detail *detail);
void collectives_complete(struct collectives *collectives, uint64_t request);
/// MPI_Finalize counts as a barrier of all ranks that need not hold any of them.
void collectives_finalize(struct collectives *collectives);

/// The rank at this place makes no more calls, so nothing goes on expecting it.
void collectives_end_rank(struct collectives *collectives, uint32_t place);
void collectives_free(struct collectives *collectives);
DEFINE_RELEASE(collectives, collectives_free)
