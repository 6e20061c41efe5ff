/// Progress points that the user names on the command line, counted by hardware breakpoints.
#pragma once

#include "causal/code_name.h"
#include "causal/engine.h"
#include "causal/entrances.h"
#include "target/breakpoint.h"

struct armed_entrance {
	/// Entrances of one copy in one process are next to one another.
	bool starts_copy;
	struct breakpoint breakpoint;
};

struct armed_process {
	pid_t pid;
	/// The machine's newest process just before it got the breakpoints, and just after.
	pid_t newest_before;
	pid_t newest_after;
	/// With those of earlier points, or -1.
	int registers_in_use;
};

struct named_point {
	/// As the user wrote it. Borrowed.
	const char *text;
	struct code_name name;
	/// Borrowed.
	struct entrance_cache *searches;
	/// Some module had it.
	bool was_found;
	/// The user has heard, during the run, that it is not being counted.
	bool was_told;
	/// Why some of its visits are not counted, or NULL.
	struct error *problem;
	/// As of the last update.
	uint64_t visits;
	/// Its traps take enough of the program's time to show in the gains.
	bool is_costly;
	bool is_given_up;
	/// The lines whose code shares a cache line with a breakpoint, and their ticks at the last
	/// check.
	struct index_map nearby_lines;
	uint64_t checked_nearby_ticks;
	/// A loop does so that is in no line, so that its time is not known.
	bool may_slow_loop;
	/// The hits of all its breakpoints, and the program's CPU time, when the two were last
	/// compared.
	uint64_t checked_hits;
	uint64_t checked_cpu_ns;
	VEC(struct armed_entrance) armed;
	VEC(struct armed_process) processes;

	/// From the id of each module that was searched to its index in `entrances`.
	struct index_map by_module;
	VEC(entrance_list) entrances;
};

/// Guard the result with named_point_release().
struct named_point named_point_make(const char *text, struct entrance_cache *searches);
/// Starts counting in a module that a process has just mapped, if the point is in it.
void named_point_arm(struct named_point *point, struct candidates *candidates,
		     struct candidate_module module, const struct engine_mapping *mapping);
/// Reads the visits. `cpu_ns` is the program's own CPU time so far: a point that takes much of
/// that, by its traps or by slowing the code around it, is given up, with a problem.
void named_point_update(struct named_point *point, const struct engine *engine, uint64_t cpu_ns);
void named_point_release(struct named_point *point);
