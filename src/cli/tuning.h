/// The work of `hotseat train --from`.
#pragma once

#include "base/string_list.h"
#include "gnn/model.h"

struct tuning_request {
	string_list recordings;
	/// NULL to find each recording's own.
	const char *program;
	/// NULL for the built-in model.
	const char *start_path;
};

/// Says what it reads on standard error. Fails if `output_path` is one of the programs. The caller
/// frees *out with gnn_model_free().
MUST_CHECK struct error *tuning_run(const struct tuning_request *request, const char *output_path,
				    struct gnn_model **out);
