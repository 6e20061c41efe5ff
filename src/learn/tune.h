/// Tunes a trained model on a user's own runs.
#pragma once

#include "gnn/train.h"
#include "learn/subject.h"

/// Changes the model in place: it keeps its calibration, and remembers these runs besides any that
/// it knew. There must be at least one subject.
MUST_CHECK struct error *tune_model(struct gnn_model *model, struct subject *const *subjects,
				    size_t count, const struct gnn_train_options *options);
