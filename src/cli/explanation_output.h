/// The evidence for one function's place in a prediction, in words and as JSON. The prediction must
/// have its evidence; `index` is in its functions.
#pragma once

#include "base/json_writer.h"
#include "predict/predict.h"

void explanation_text(const struct prediction *prediction, size_t index, struct buffer *out);
/// Writes the member "explanation".
void explanation_json(const struct prediction *prediction, size_t index, struct json_writer *json);
