/// How sure a prediction is, and how well that has held, as text and as JSON.
#pragma once

#include "base/json_writer.h"
#include "base/text.h"
#include "learn/outcome.h"

/// A whole percentage that is never 0 or 100, or "-" for NAN.
struct short_text confidence_chance_text(double chance);

/// Appends paragraphs on the selection's coverage, then those of confidence_remarks().
void confidence_text(const struct prediction *prediction, struct buffer *out);
/// Appends paragraphs on why the calibration may not hold for this program, if there is a reason.
void confidence_remarks(const struct prediction *prediction, struct buffer *out);
/// Writes the member "confidence".
void confidence_json(const struct prediction *prediction, struct json_writer *json);

/// Appends nothing for an empty check.
void calibration_check_text(const struct calibration_check *check, struct buffer *out);
/// Writes the member "calibration".
void calibration_check_json(const struct calibration_check *check, struct json_writer *json);
