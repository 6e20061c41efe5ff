/// Writes curves as the experiments of a profile.coz, so that Coz's viewer plots the same gains.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct coz_step {
	/// In whole percent, from 1.
	int speedup_percent;
	/// The share cut from the point's cost.
	double gain;
};

struct coz_curve {
	/// "FILE:LINE", or a function's name.
	const char *subject;
	uint64_t samples;
	const struct progress_point *point;
	/// While nothing was sped up.
	double cost_ns;
	/// In order of speed-up.
	const struct coz_step *steps;
	size_t step_count;
};

void coz_write_start(FILE *out);
/// The viewer hides a curve with fewer than ten points, so there is one at every 5 % up to the
/// last step. Returns how many of them had to be interpolated.
size_t coz_write_curve(const struct coz_curve *curve, FILE *out);
/// Writes the experiments of a profile that was read from Coz, as they are. Returns their number.
size_t coz_write_experiments(const struct profile *profile, FILE *out);
void coz_write_end(uint64_t elapsed_ns, FILE *out);
void coz_write_samples(const char *subject, uint64_t samples, FILE *out);
