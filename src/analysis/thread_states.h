/// What a thread is doing when it is not at work.
#pragma once

#include "profile/profile.h"

enum thread_state {
	STATE_MPI,
	/// For another rank. It lies within STATE_MPI.
	STATE_WAITING,
	/// At an OpenMP barrier, or idle between two parallel regions.
	STATE_BARRIER,
	/// In a function of the C library that sleeps or waits.
	STATE_BLOCKED,
	/// Held up by hotseat.
	STATE_OWN,
	STATE_WORKING,
};

/// The state of a thread whose innermost call is of this function.
enum thread_state thread_state_in(const struct profile *profile, struct function_id id);
