/// Tables for spreadsheets and data frames: UTF-8, commas, and a first row of titles. Text is
/// quoted, and made so that a spreadsheet cannot take it for a formula.
#pragma once

#include <stdio.h>

#include "analysis/causal/curves.h"
#include "analysis/measurement.h"

struct csv_counts {
	uint64_t rows;
	/// Cells whose text had to be changed.
	uint64_t changed_cells;
};

/// A row for each function, by falling self value of `order`, with its self and total value of
/// every metric. The caller checks the stream for errors.
struct csv_counts csv_write_functions(const struct profile_sums *sums, struct metric_id order,
				      FILE *out);
/// A row for each step of each curve.
struct csv_counts csv_write_curves(const struct profile *profile, const struct curves *curves,
				   FILE *out);
