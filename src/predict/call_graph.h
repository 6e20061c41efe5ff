/// Who may call whom in the whole program: directly, through pointers and virtual tables, and
/// through libraries that call back. Its size is linear in the program's.
#pragma once

#include "base/digraph.h"
#include "predict/program.h"

enum call_node_kind {
	NODE_ROUTINE,
	/// A function without IR. Its machine code tells what it calls, which keeps those
	/// reachable.
	NODE_BRIDGE,
	/// Stands between the indirect calls of one type and slot and the functions that they may
	/// reach.
	NODE_HUB,
};

struct call_graph_node {
	enum call_node_kind kind;
	/// A routine, a row, or nothing.
	uint32_t index;
	/// main, a constructor, or what a library without main exports.
	bool is_root;
	/// A root that the system calls once: main or a constructor.
	bool is_started_once;
	bool is_address_taken;
};

enum call_kind {
	CALL_DIRECT,
	CALL_INDIRECT,
	/// The address goes to a library, as with qsort.
	CALL_BACK,
	/// The same for the routine of a thread or the body of an OpenMP region.
	CALL_PARALLEL,
	/// The address is stored, and no call that can be seen has its type.
	CALL_ESCAPED,
	/// From a hub, or known only from the machine code.
	CALL_RELAYED,
	CALL_KIND_COUNT,
};

struct call_edge {
	uint32_t from;
	/// Within the calling function; 0 for a hub or a bridge.
	uint32_t block;
	uint32_t to;
	enum call_kind kind;
	/// Of the calls that take this edge each time that the block runs.
	float log_weight;
	/// NULL unless the kind is direct or indirect.
	const struct summary_call *site;
};

struct call_graph {
	/// Every routine that has a row, and whatever else these call.
	VEC(struct call_graph_node) nodes;
	/// In the order of their callers.
	VEC(struct call_edge) edges;
	/// The same edges, with the same numbers.
	struct digraph shape;
};

/// Guard the result with call_graph_release().
struct call_graph call_graph_build(const struct program *program);
void call_graph_release(struct call_graph *graph);
