/// The way by which most of a function's calls are expected to reach it.
#pragma once

#include "predict/predict.h"

struct path_step {
	const struct evidence_node *node;
	/// NULL for a function that has no row, as it was inlined.
	const struct predicted_function *function;
	/// How the step before calls it; NULL for the first step.
	const struct evidence_call *call;
	/// The part of its calls that the step before makes.
	double share_of_calls;
};

typedef VEC(struct path_step) call_path;

/// From where the program starts down to `function`, each step being the busiest caller of the
/// next: the model's calls of a caller, times how often branch heuristics say that it makes the
/// call. Empty if nothing reaches the function. The prediction must have its evidence, and the
/// result borrows from it. Guard the result with vec_release().
call_path call_path_to(const struct prediction *prediction,
		       const struct predicted_function *function);
