/// Reads the calling thread's counters.
#pragma once

#include "session.h"

static inline bool counters_are_on(void)
{
	return session->counters.count > 0;
}

/// Gives the running totals of the plan's counters. One that has failed gives 0.
void counters_read(uint64_t values[MAX_COUNTERS]);
/// Leaves out of all later readings what has been counted since this one.
void counters_discount_since(const uint64_t values[MAX_COUNTERS]);
