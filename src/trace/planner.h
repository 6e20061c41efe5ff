/// Answers the processes' questions about how to patch their modules, and changes those plans as
/// the selection changes. Each file has one plan, for all processes.
#pragma once

#include "target/plan_builder.h"
#include "target/proc.h"
#include "trace/choice.h"
#include "trace/nesting.h"
#include "trace/session.h"

/// What hotseat knows of a patch, besides what the plan says.
struct patch_record {
	struct function_id function;
	/// NULL for a function.
	const struct watched_function *watched;
	uint32_t site;
	/// It takes the place of a single NOP, so no thread can be in the middle of it.
	bool replaces_nop;
	/// It is not in the plan that a process carries out. Its thunk is this part of the code,
	/// with these fixups.
	bool is_late;
	uint32_t code_start;
	uint32_t code_end;
	uint32_t first_fixup;
	uint32_t end_fixup;

	bool is_wanted;
	/// The module's revision when that last changed, or 0.
	uint32_t revision;
};

struct module_plan {
	struct plan_answer answer;
	/// Not attached if there is nothing to patch at the start.
	struct segment segment;
	/// Has the late patches too, after the others.
	struct plan_builder builder;
	/// By patch of the builder.
	VEC(struct patch_record) records;
	/// How many of them the segment has.
	size_t published_count;
	/// Processes keep room for late thunks.
	bool has_room;
	/// Has indices in the module's function table as keys.
	struct index_map watched_functions;
	/// Counts the changes since the plan was published.
	uint32_t revision;
	struct prologue_finder finder;
};

/// Set the first group of members, and zero the rest.
struct planner {
	struct trace_choice *choice;
	struct catalog *catalog;
	struct recording *recording;
	struct session *session;
	/// The selection may change while the program runs.
	bool is_live;
	/// Processes that load this file are waited for, whatever is traced in them. May be NULL.
	const char *program_path;

	/// Grows as modules are planned.
	site_list sites;
	/// By module of the catalog. NULL until a process has asked.
	VEC(struct module_plan *) plans;
	/// Counts the changes to all of them.
	uint32_t revision;
};

enum {
	/// A new site rings the doorbell after so many calls, if the selection may change.
	FIRST_ALARM_CALLS = 256
};

void planner_release(struct planner *planner);

/// Plans the file at `program_path` before it is asked for.
void planner_plan_program(struct planner *planner);
/// Appends the ids of the processes that asked to `askers`.
void planner_answer_requests(struct planner *planner, pid_list *askers);
/// Notes in the profile which functions the processes have patched, or have failed to.
void planner_note_outcomes(struct planner *planner);

/// NULL if the module has none.
struct module_plan *planner_plan(const struct planner *planner, uint32_t module);
/// False for a module whose functions are only ever traced by name, such as the C library.
bool planner_may_add_to(const struct planner *planner, const struct catalog_module *module);
/// Adds a function of such a module to its plan. Returns false, and notes any obstacle in the
/// profile, if it cannot or must not be traced.
bool planner_add(struct planner *planner, struct function_id function);
/// Opens or closes the gates of a planned function at once, and asks for its patches to follow.
void planner_switch(struct planner *planner, struct function_id function, bool is_wanted);
/// Why a patch failed, as the end of a sentence.
const char *planner_failure_text(enum patch_outcome failure);
