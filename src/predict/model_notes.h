/// What a model file holds besides the networks: its calibration, and the runs it was tuned on.
#pragma once

#include "predict/experience.h"

/// A zeroed one is empty.
struct model_notes {
	struct calibration calibration;
	struct experience experience;
};

/// Release `out` even after a failure.
MUST_CHECK struct error *model_notes_decode(struct cursor appendix, struct model_notes *out);
void model_notes_encode(const struct model_notes *notes, struct buffer *out);
void model_notes_store(const struct model_notes *notes, struct gnn_model *model);
void model_notes_release(struct model_notes *notes);

/// gnn_model_load(), which also refuses a model with damaged notes or for other features.
MUST_CHECK struct error *model_open(const char *path, struct gnn_model **out);
