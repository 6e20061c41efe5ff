/// Tunes a trained model on a user's own runs.
///
/// The networks are left as they are. Training them on a run or two gains less on that program's
/// other inputs than remembering the runs does, and makes them worse at every other program.
#pragma once

#include "learn/subject.h"

/// Changes the model in place: it keeps its calibration, and remembers these runs besides any that
/// it knew. There must be at least one subject.
MUST_CHECK struct error *tune_model(struct gnn_model *model, struct subject *const *subjects,
				    size_t count);
