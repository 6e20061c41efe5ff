/// Predicts a program once, however many ranks or runs ask.
#pragma once

#include "base/cursor.h"
#include "predict/predict.h"

/// Like predict(), for inputs that are programs and shared libraries, but only the functions of the
/// result are sure to be there. `model_path` is NULL for the built-in model. An entry holds while
/// the inputs, the libraries with IR that they link, the model and hotseat itself are unchanged.
MUST_CHECK struct error *predict_cached(const struct predict_inputs *inputs, const char *model_path,
					struct selection_rule rule, struct prediction **out);

void prediction_encode(const struct prediction *prediction, struct buffer *out);
/// Returns NULL if the bytes are no prediction. Nothing is selected in the result.
struct prediction *prediction_decode(struct cursor in);
