/// A prediction as a table for people, and as JSON for scripts.
#pragma once

#include "base/json_writer.h"
#include "base/text.h"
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
/// Writes the members of the document's top object.
void prediction_put_members(const struct prediction *prediction, struct json_writer *json);
/// Writes the members of one function's object.
void prediction_put_function(const struct prediction *prediction, size_t index,
			     struct json_writer *json);

/// "file:line", relative to `folder` (which may be NULL) if it is below it. The caller frees it.
char *prediction_place(const struct predicted_function *function, const char *folder);
/// Two digits at most: the model knows the order of magnitude, if that.
struct short_text prediction_calls_text(const struct predicted_function *function);
