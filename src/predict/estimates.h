/// What can be told of a program without a model: block frequencies, and from them calls and costs
/// over the call graph. Products of frequencies explode or vanish, so all is in logarithms.
#pragma once

#include "predict/call_graph.h"
#include "predict/flow.h"

struct node_estimate {
	/// Its blocks in `flows`. A hub or a bridge has one.
	struct span blocks;
	bool is_reachable;
	/// By calls that name their callee, or hand it to a library.
	bool is_surely_reachable;
	/// It is part of a cycle of calls, which may be indirect ones.
	bool is_in_cycle;
	bool calls_itself;
	/// The fewest calls that lead to it.
	uint32_t call_depth;
	/// The most loops around the calls of one chain that leads to it.
	uint32_t loop_depth;
	uint32_t caller_count;
	/// Calls in one run of the program, summed over the callers.
	float log_calls;
	/// The same by the one likeliest chain, with each frequency tempered.
	float log_tempered_calls;
	/// The probability of the likeliest chain of calls and branches.
	float log_chance;
	/// Instructions in one call: its own, and with its callees.
	float log_cost;
	float log_total_cost;
	/// The deepest nest of loops in it and its callees.
	uint32_t loop_height;
	/// Its place in `order`.
	uint32_t position;
};

struct estimates {
	/// [nodes]
	struct node_estimate *nodes;
	VEC(struct block_flow) flows;
	/// The nodes, callers before their callees except within cycles.
	uint32_t *order;
};

/// Guard the result with estimates_release().
struct estimates estimates_make(const struct program *program, const struct call_graph *graph);
void estimates_release(struct estimates *estimates);

static inline const struct block_flow *estimates_flow(const struct estimates *estimates,
						      uint32_t node, uint32_t block)
{
	return &estimates->flows.items[estimates->nodes[node].blocks.first + block];
}

/// The calls along an edge in one run of the program.
float estimates_edge_log_calls(const struct estimates *estimates, const struct call_edge *edge);

/// log(exp(left) + exp(right)).
float log_add(float left, float right);
