/// The ways to rank functions without a model, which a model has to beat.
#pragma once

struct program;
struct call_graph;
struct estimates;

enum heuristic {
	/// The function's IR instructions.
	HEURISTIC_INSTRUCTIONS,
	/// The same, with each counting ten times for each loop around it. This ranks better than
	/// taking the whole function at its deepest nest.
	HEURISTIC_LOOP_DEPTH,
	/// Calls times the instructions of a call, both by Wu and Larus's branch heuristics.
	HEURISTIC_WU_LARUS,
	HEURISTIC_COUNT,
};

struct heuristic_weights {
	/// The logarithm of a node's weight by each heuristic. -INFINITY for a node without IR.
	float logs[HEURISTIC_COUNT];
};

/// Returns an item for each node, for the caller to free.
struct heuristic_weights *heuristics_weigh(const struct program *program,
					   const struct call_graph *calls,
					   const struct estimates *estimates);
