/// Progress points that the user names on the command line, counted by hardware breakpoints.
#pragma once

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
	/// The machine's newest process at that time. Later children inherit the breakpoints.
	pid_t newest_id;
};

struct named_point {
	/// As the user wrote it. Borrowed.
	const char *text;
	struct code_name name;
	/// Some module had it.
	bool was_found;
	/// Why some of its visits are not counted, or NULL.
	struct error *problem;
	VEC(struct armed_entrance) armed;
	VEC(struct armed_process) processes;

	/// From the id of each module that was searched to its index in `entrances`.
	struct index_map by_module;
	VEC(entrance_list) entrances;
};

/// Guard the result with named_point_release().
struct named_point named_point_make(const char *text);
/// Starts counting in a module that a process has just mapped, if the point is in it.
void named_point_arm(struct named_point *point, const struct candidates *candidates,
		     struct candidate_module module, const struct engine_mapping *mapping);
uint64_t named_point_visits(const struct named_point *point);
void named_point_release(struct named_point *point);
