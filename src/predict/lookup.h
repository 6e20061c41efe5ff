/// Finds the one function of a prediction that a user means.
#pragma once

#include "predict/predict.h"

/// `wanted` is a rank, a symbol, a name or pattern as `hotseat trace -f` takes it, or one of those
/// after "FILE:". Gives an index in the prediction's functions. If none or several match, the hint
/// lists those that may be meant.
MUST_CHECK struct error *prediction_lookup(const struct prediction *prediction, const char *wanted,
					   size_t *out);
