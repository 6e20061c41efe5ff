/// Works out a whole run from the network's local guesses, as a static profiler would from its
/// heuristics, but differentiably: an error in a function's time reaches back to every branch and
/// loop on the way to it from main. It has no weights of its own.
#pragma once

#include "gnn/input.h"

/// Each is a tensor of one column.
enum guess {
	/// [regions]: the log odds that it ever runs, if its parent does.
	GUESS_REGION_RUNS,
	/// [regions]: if it runs at all, what to add to its log ratio.
	GUESS_REGION_RATIO,
	/// [calls]: for one that is not certain, the log odds that it is ever made, and what to add
	/// to its log weight.
	GUESS_CALL_RUNS,
	GUESS_CALL_WEIGHT,
	/// [functions]: the logarithm of the factor by which cycles multiply its calls.
	GUESS_RECURSION,
	GUESS_COUNT,
};

/// Logarithms, for each function.
enum measure {
	/// The chance of the likeliest way to it.
	MEASURE_CHANCE,
	/// Its calls, if it runs.
	MEASURE_CALLS,
	/// Instructions in one call: its own, and with its callees.
	MEASURE_COST,
	MEASURE_TOTAL_COST,
	/// Its share of the instructions that are expected in all.
	MEASURE_WORK,
	/// The chance that a walk from the roots passes through it, and that it ends there. At each
	/// function the walk stops or takes a call, by their costs, tempered. Unlike a product of
	/// frequencies, this cannot give a deep nest of loops more than the chance of getting
	/// there.
	MEASURE_VISITS,
	MEASURE_STOPS,
	MEASURE_COUNT,
};

/// Returns [functions][MEASURE_COUNT].
struct tensor execution_solve(struct tape *tape, const struct input *input,
			      const struct tensor guesses[GUESS_COUNT]);
