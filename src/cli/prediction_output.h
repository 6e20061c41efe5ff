/// A prediction as a table for people, and as JSON for scripts.
#pragma once

#include <stdio.h>

#include "predict/predict.h"

enum prediction_extent {
	/// The selected functions, but neither very few nor very many.
	EXTENT_SCREEN,
	EXTENT_SELECTED,
	/// Every function and every gap.
	EXTENT_EVERYTHING,
};

void prediction_text(const struct prediction *prediction, enum prediction_extent extent,
		     struct buffer *out);
void prediction_json(const struct prediction *prediction, FILE *out);
