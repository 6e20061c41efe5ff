/// Fits a calibration to predictions that were made without having seen their programs.
#pragma once

#include "learn/corpus.h"

struct calibration_run {
	outcome rows;
	struct traits traits;
};

/// Empty if there are no runs.
struct calibration calibration_fit(const struct calibration_run *runs, size_t count);

/// Call it after corpus_cross_validate(). Returns the calibration of all the programs, and puts in
/// each one's score the check of a calibration that was fitted without its group.
struct calibration corpus_calibrate(struct corpus *corpus);
