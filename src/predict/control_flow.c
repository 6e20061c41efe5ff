#include "predict/control_flow.h"

static void add_edges(const struct ir_summary *summary, const struct summary_function *function,
		      const struct block_flow *flows, uint32_t first, struct control_flow *out)
{
	const struct summary_block *blocks = &summary->blocks.items[function->blocks.first];
	// A switch may name one block many times.
	AUTO(memory_release) uint32_t *last_source = indices_new(function->blocks.count);
	for (uint32_t i = 0; i < function->blocks.count; i++)
		SPAN_FOREACH(next, &summary->successors, blocks[i].successors) {
			bool is_back = flows[*next].position <= flows[i].position;
			if (last_source[*next] != i)
				VEC_PUSH(&out->flows,
					 (struct control_edge){first + i, first + *next, is_back});
			last_source[*next] = i;
		}
}

struct control_flow control_flow_make(const struct program *program, const struct call_graph *calls,
				      const struct estimates *estimates)
{
	struct control_flow control = {0};
	for (uint32_t node = 0; node < calls->nodes.count; node++) {
		struct span blocks = estimates->nodes[node].blocks;
		for (uint32_t i = 0; i < blocks.count; i++)
			VEC_PUSH(&control.blocks, (struct control_block){node});
		if (calls->nodes.items[node].kind != NODE_ROUTINE)
			continue;
		const struct routine *routine =
			&program->routines.items[calls->nodes.items[node].index];
		add_edges(program_summary(program, routine->module), routine->function,
			  estimates_flow(estimates, node, 0), blocks.first, &control);
	}
	return control;
}

void control_flow_release(struct control_flow *control)
{
	vec_release(&control->blocks);
	vec_release(&control->flows);
}
