/// The blocks of a whole program and the edges between them, to which measured counts are attached.
#pragma once

#include "predict/estimates.h"

struct control_block {
	/// A node of the call graph.
	uint32_t function;
};

struct control_edge {
	uint32_t from_block;
	uint32_t to_block;
	/// The edge closes a loop.
	bool is_back;
};

struct control_flow {
	/// Numbered as estimates.flows.
	VEC(struct control_block) blocks;
	/// No two join the same blocks.
	VEC(struct control_edge) flows;
};

/// Guard the result with control_flow_release().
struct control_flow control_flow_make(const struct program *program, const struct call_graph *calls,
				      const struct estimates *estimates);
void control_flow_release(struct control_flow *control);
