#include "predict/heuristics.h"

#include <math.h>

#include "predict/estimates.h"

static struct heuristic_weights weigh_routine(const struct program *program,
					      const struct routine *routine,
					      const struct estimates *estimates, uint32_t node)
{
	const struct ir_summary *summary = program_summary(program, routine->module);
	const struct block_flow *flow = estimates_flow(estimates, node, 0);
	double instructions = 0;
	double weighted = 0;
	SPAN_FOREACH(block, &summary->blocks, routine->function->blocks) {
		instructions += (double)summary_block_size(block);
		weighted += (double)summary_block_size(block) * pow(10, flow->depth);
		flow++;
	}
	const struct node_estimate *estimate = &estimates->nodes[node];
	return (struct heuristic_weights){{
		[HEURISTIC_INSTRUCTIONS] = (float)log(instructions),
		[HEURISTIC_LOOP_DEPTH] = (float)log(weighted),
		[HEURISTIC_WU_LARUS] = estimate->log_calls + estimate->log_cost,
	}};
}

struct heuristic_weights *heuristics_weigh(const struct program *program,
					   const struct call_graph *calls,
					   const struct estimates *estimates)
{
	struct heuristic_weights *weights = memory_new(calls->nodes.count, sizeof(*weights));
	for (uint32_t node = 0; node < calls->nodes.count; node++) {
		struct call_graph_node described = calls->nodes.items[node];
		if (described.kind == NODE_ROUTINE)
			weights[node] =
				weigh_routine(program, &program->routines.items[described.index],
					      estimates, node);
		else
			for (enum heuristic heuristic = 0; heuristic < HEURISTIC_COUNT; heuristic++)
				weights[node].logs[heuristic] = -INFINITY;
	}
	return weights;
}
