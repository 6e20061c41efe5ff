/// The loops and calls that a model was shown, kept in a form that can be told to a person.
#pragma once

#include "base/string_table.h"

struct program;
struct call_graph;
struct estimates;

/// What ends a loop.
enum loop_bound {
	BOUND_CONSTANT,
	BOUND_ARGUMENT,
	/// A counter reaches some other value.
	BOUND_COMPUTED,
	/// No counter with a fixed step and bound was found.
	BOUND_CONDITION,
	BOUND_COUNT,
};

struct evidence_loop {
	/// Of the test that ends it. NULL and 0 if unknown.
	const char *file;
	uint32_t line;
	/// 1 for an outermost loop.
	uint32_t depth;
	/// Index in the evidence's loops of the one around it, or NO_INDEX.
	uint32_t outer;
	enum loop_bound bound;
	/// For BOUND_CONSTANT.
	uint32_t trips;
	/// Without those of its inner loops.
	uint64_t instructions;
	uint32_t calls;
};

enum call_way {
	WAY_DIRECT,
	WAY_POINTER,
	/// A library that is handed the function calls it back.
	WAY_CALLBACK,
	/// As the routine of a thread, or the body of an OpenMP region.
	WAY_PARALLEL,
	/// The caller only takes the address.
	WAY_ADDRESS,
	/// The call is in the machine code, and not in the IR.
	WAY_MACHINE_CODE,
	WAY_COUNT,
};

struct evidence_call {
	uint32_t caller;
	uint32_t callee;
	enum call_way way;
	/// Index in the evidence's loops of the innermost one around the call, or NO_INDEX.
	uint32_t loop;
	/// How often it is made in one call of the caller, by branch heuristics.
	float log_frequency;
};

/// A node of the call graph.
struct evidence_node {
	/// NULL for a hub, which stands between calls through pointers and their targets.
	const char *name;
	uint64_t instructions;
	/// A range of the evidence's loops, each followed by its inner ones.
	uint32_t first_loop;
	uint32_t loop_count;
	bool is_reachable;
	bool is_in_cycle;
};

struct evidence {
	VEC(struct evidence_node) nodes;
	VEC(struct evidence_loop) loops;
	/// Those that can be reached and close no cycle. The calls to a node come before its own.
	VEC(struct evidence_call) calls;
	struct string_table strings;
};

/// The caller frees the result with evidence_free().
struct evidence *evidence_collect(const struct program *program, const struct call_graph *calls,
				  const struct estimates *estimates);
void evidence_free(struct evidence *evidence);
DEFINE_RELEASE(evidence, evidence_free)
