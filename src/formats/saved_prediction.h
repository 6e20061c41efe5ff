/// Reads back what `hotseat predict --json` wrote.
#pragma once

#include "base/error.h"
#include "profile/stacks.h"

#define KIND_PREDICT "predict"

enum {
	MAX_PREDICTION_BYTES = 256 << 20
};

/// True for a regular file that begins like such a document.
bool saved_prediction_is_in(const char *path);
/// Fills an empty profile, and gives each function a stack of its own with its share as the weight.
MUST_CHECK struct error *saved_prediction_parse(const char *text, size_t length,
						struct profile *profile, weight_list *weights);
/// The same for a file.
MUST_CHECK struct error *saved_prediction_read(const char *path, struct profile *profile,
					       weight_list *weights);
