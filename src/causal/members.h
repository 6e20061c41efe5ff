/// The processes of the program: each is given the runtime if it lacks it, and then ticks, unless
/// that might harm it.
#pragma once

#include "causal/code_tables.h"
#include "causal/engine.h"
#include "causal/injector.h"
#include "causal/tickers.h"
#include "sample/perf_reader.h"

enum member_state {
	/// It has no handler yet, or has hardly run. Most such processes soon end or exec.
	MEMBER_WAITING,
	MEMBER_TICKING,
	MEMBER_LEFT_OUT,
};

struct member {
	pid_t pid;
	enum member_state state;
	/// The index in the session's processes, or NO_INDEX before it ticks.
	uint32_t slot;
	/// When it was first seen, and its CPU time then.
	uint64_t first_seen_ns;
	uint64_t first_cpu_ns;
	/// When it was last looked at.
	uint64_t last_cpu_ns;
	/// It is to be given the runtime.
	bool is_due;
	/// The runtime has been injected, into it or into its parent, and not been displaced since.
	bool is_injected;
	/// Another handler has taken the place of ours.
	bool is_displaced;
	uint32_t injection_count;
	uint32_t stop_count;
	/// From the modules that were announced, with their bias, to nothing.
	struct index_map announced;
};

/// Set up by members_open().
struct members {
	struct causal_session *session;
	struct perf_request request;
	struct perf_reader news;
	struct sampling sampling;
	struct code_tables code;
	struct tickers tickers;
	struct injector injector;
	/// The seccomp filters that hotseat itself is under.
	uint64_t harmless_filters;
	/// From an executable's module to its enum causal_hazard.
	struct index_map hazards;

	/// In no order.
	VEC(struct member) all;
	struct index_map by_pid;
	VEC(uint32_t) free_slots;
	uint32_t slot_count;
	/// It grows while there is nothing to do, as each waking disturbs the program.
	uint64_t pause_ns;

	/// What is for the engine's user to take.
	VEC(struct engine_mapping) mappings;
	struct index_map announced_modules;
	string_list warnings;
	bool has_left_out;
};

/// Follows the next program that the calling thread starts. *members is zeroed, must not move, and
/// is to be released even after a failure.
MUST_CHECK struct error *members_open(struct members *members, const struct segment *session);
/// Gives the runtime to a program that is stopped before its first instruction, and resumes it.
void members_inject_at_exec(struct members *members, const struct stopped_thread *thread);
/// As engine_set_lines().
MUST_CHECK struct error *members_set_lines(struct members *members, uint32_t module,
					   const line_range_list *ranges);
/// Takes the news, and does what is due. Returns how soon to call it again, if no news comes.
uint64_t members_serve(struct members *members);
/// Ends all ticks, and lets go of any stopped thread. Call it from the thread that served.
void members_finish(struct members *members);
void members_release(struct members *members);
