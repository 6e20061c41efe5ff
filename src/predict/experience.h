/// The runs that a model was tuned on, which it recalls when it meets their programs again.
///
/// A program is known by the names of its functions, and by the code of those that were renamed, so
/// that a later version or another build is known too. Any other program is left alone.
#pragma once

#include "predict/predict.h"

struct remembered_function {
	/// From experience_key(). The names themselves are not kept.
	uint64_t key;
	/// The sum of those of the functions of this name.
	uint64_t fingerprint;
	/// Of the run's time.
	float share;
};

/// All the functions of a program, each name once.
typedef VEC(struct remembered_function) remembered_run;

/// A zeroed one is empty.
struct experience {
	VEC(remembered_run) runs;
};

uint64_t experience_key(const char *symbol);
void experience_release(struct experience *experience);

/// Blends the rows' shares with those of the runs of this program, and sets their measured shares.
/// Returns how many such runs there are.
size_t experience_recall(const struct experience *experience, struct prediction *rows);
