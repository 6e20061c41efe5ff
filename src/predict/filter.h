/// Writes the selected functions of a prediction as a filter for a tracer.
#pragma once

#include "predict/predict.h"

enum filter_format {
	/// For SCOREP_FILTERING_FILE.
	FILTER_SCOREP,
	/// For uftrace's --opt-file.
	FILTER_UFTRACE,
	/// For clang's -fxray-attr-list.
	FILTER_XRAY,
	/// One symbol a line, for `hotseat trace --functions-from`.
	FILTER_LIST,
	FILTER_FORMAT_COUNT,
};

/// By format, and then NULL.
extern const char *const FILTER_FORMAT_NAMES[FILTER_FORMAT_COUNT + 1];

/// Appends the filter. Fails if nothing is selected, or if the tracer could not take so much.
MUST_CHECK struct error *filter_write(const struct prediction *prediction,
				      enum filter_format format, struct buffer *out);

/// Tracers choose by name. Adds the name of each function that is not selected, but that the filter
/// lets through along with one that is.
void filter_find_namesakes(const struct prediction *prediction, enum filter_format format,
			   string_list *out);
