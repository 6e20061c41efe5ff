/// Asks /proc what the records of switches do not say, a few threads at a time.
#pragma once

#include "sched/ledger.h"

/// Set the first two members, and zero the rest.
struct readings {
	struct ledger *ledger;
	bool has_records;
	size_t next_turn;
};

/// Notes where the threads stand that were there before the run.
void readings_start(struct readings *readings);
/// Reads the next few threads that have something new.
void readings_take_turn(struct readings *readings);
/// Reads all of those.
void readings_take_all(struct readings *readings);
