/// How sure a prediction is, by its model's calibration.
#pragma once

#include "predict/predict.h"

/// Of the function at `index` in the prediction's order. NAN if the model is not calibrated.
double confidence_hot_chance(const struct prediction *prediction, size_t index);

/// The sum of the selected functions' shares.
double confidence_selected_share(const struct prediction *prediction);
/// What the selection is expected to cover. Returns false if the model is not calibrated, if the
/// selection passes over excluded functions, of which the calibration knows nothing, or if a
/// library that may have most of the time was not found.
MUST_CHECK bool confidence_coverage(const struct prediction *prediction, struct coverage *out);

/// Adds a phrase for each way in which the program is unlike those that the model was trained on.
void confidence_find_unusual(const struct prediction *prediction, string_list *out);
