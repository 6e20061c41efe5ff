/// Joins the engine to the experimenter for one run of the program: gives the engine each module's
/// lines, and translates between its lines and points and those of the profile.
#pragma once

#include "causal/code_name.h"
#include "causal/experimenter.h"
#include "causal/named_points.h"
#include "causal/outside_waits.h"

/// Set the first five members, and zero the rest.
struct engine_rig {
	struct engine *engine;
	struct candidates *candidates;
	struct profile *profile;
	/// NULL unless experiments are confined to a line or a function.
	const struct code_name *fixed_line;
	/// Whole runs are timed, and the program's own points play no part.
	bool ignores_points;

	VEC(struct named_point) named_points;
	/// The last one.
	struct engine_reading reading;
	struct outside_waits outside_waits;

	/// The window in force, and the frames that it marks.
	struct window window;
	VEC(struct frame_id) marks;
	/// The windows so far in which something was slowed.
	uint64_t slowed_count;
	line_ticks_list line_ticks;
	/// By index in `line_ticks`.
	VEC(struct frame_id) line_frames;
};

/// These take the rig as their context.
struct rig engine_rig_interface(struct engine_rig *rig);
bool engine_rig_is_fixed_line(void *context, struct frame_id line);

/// Deals with the modules that the program has mapped since the last call.
void engine_rig_take_mappings(struct engine_rig *rig);
/// Of all points in this run, as of the last reading.
uint64_t engine_rig_visits(const struct engine_rig *rig);
/// Sets the facts and the warnings that tell what was found in the program, and what was not.
void engine_rig_describe(struct engine_rig *rig, const struct engine_gaps *gaps);
void engine_rig_release(struct engine_rig *rig);
