/// Finds the program that a recording is of, and checks that it is still the build that ran.
#pragma once

#include "learn/subject.h"

/// Loads a recording with its program. If `program` is NULL, that is the one in which the recording
/// has the most time, and it and its libraries with IR must have the build ids that were recorded.
/// A program that is named may be any build, as functions are matched by name.
/// The caller frees *out with subject_free().
MUST_CHECK struct error *provenance_load(const char *recording, const char *program,
					 struct subject **out);
