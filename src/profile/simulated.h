/// The metrics and facts of a count with simulations. They are stored in files, so they never
/// change.
#pragma once

#include "profile/facts.h"

#define METRIC_DATA_READS "data-reads"
#define METRIC_DATA_WRITES "data-writes"
#define METRIC_I1_MISSES "i1-misses"
#define METRIC_D1_READ_MISSES "d1-read-misses"
#define METRIC_D1_WRITE_MISSES "d1-write-misses"
#define METRIC_LL_INSTRUCTION_MISSES "ll-instruction-misses"
#define METRIC_LL_READ_MISSES "ll-read-misses"
#define METRIC_LL_WRITE_MISSES "ll-write-misses"
/// Conditional ones.
#define METRIC_BRANCHES "branches"
#define METRIC_BRANCH_MISSES "branch-misses"
/// Jumps and calls, but not returns.
#define METRIC_INDIRECT_BRANCHES "indirect-branches"
#define METRIC_INDIRECT_MISSES "indirect-misses"

// Sums of the above.
#define METRIC_D1_MISSES "d1-misses"
#define METRIC_LL_MISSES "ll-misses"
#define METRIC_MISPREDICTIONS "mispredictions"
#define METRIC_CYCLES "cycles"

// The picoseconds that taking turns on a CPU adds to an instruction: if its misses overlap, and if
// each waits for the one before.
#define METRIC_REFILL_OVERLAPPED "refill-overlapped"
#define METRIC_REFILL_CHAINED "refill-chained"

/// Text: each cache's size, ways and line.
#define FACT_CACHES FACT_CONDITION "simulated caches"
/// Text: the formula for the cycles.
#define FACT_CYCLE_MODEL FACT_CONDITION "cycle model"
/// Text: which parts of the run were counted, and how often each was entered. Absent if all was.
#define FACT_PARTS "parts"
/// Their names alone.
#define FACT_COUNTED_PART FACT_CONDITION "counted part"
/// With a name that the user gave appended: how often a function or region of that name was
/// entered.
#define FACT_PART_ENTRIES "part_entries:"
