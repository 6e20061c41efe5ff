/// Counts a program's progress, whichever of its two codes it runs.
#pragma once

#include "accel/live.h"
#include "accel/progress_places.h"
#include "accel/trial.h"
#include "accel/vigil.h"

/// All is borrowed for as long as the meter is open.
struct meter_setup {
	struct live_program *program;
	const struct progress_places *places;
	/// The optimised one, which is loaded. If it has gates, calls must go through them in each
	/// window.
	const struct code_image *image;
	const struct vigil *vigil;
	/// How long to wait for a visit.
	uint64_t patience_ns;
};

struct meter;

/// Fails if the places are functions, and the process cannot have breakpoints.
MUST_CHECK struct error *meter_check(pid_t pid, const struct progress_places *places);
/// Watches the functions in the original code for a moment. False if breakpoints are denied, or
/// would bend the measurement.
bool meter_suits_breakpoints(struct live_program *program, const struct progress_places *places,
			     const struct vigil *vigil);
/// The caller closes *out with meter_close().
MUST_CHECK struct error *meter_open(const struct meter_setup *setup, struct live_report *out_report,
				    struct meter **out);
void meter_close(struct meter *meter);
DEFINE_RELEASE(meter, meter_close)

/// Counts from one visit to the first that comes `length_ns` or more after it. The error's
/// system_code is EDOM if the progress cannot be counted, though all is well with the program.
MUST_CHECK struct error *meter_observe(struct meter *meter, uint64_t length_ns,
				       struct trial_window *out);
/// What is counted. Of several points that is the busiest, once any has been visited. May be NULL.
const char *meter_name(const struct meter *meter);
/// What may bend the counts so far, or NULL.
const char *meter_caveat(const struct meter *meter);
