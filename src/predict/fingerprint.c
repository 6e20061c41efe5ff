#include "predict/fingerprint.h"

#include <xxhash.h>

enum {
	LEAST_INSTRUCTIONS = 8
};

uint64_t fingerprint_of(const struct program *program, const struct call_graph *calls,
			uint32_t node)
{
	if (node == NO_INDEX || calls->nodes.items[node].kind != NODE_ROUTINE)
		return 0;
	const struct routine *routine = &program->routines.items[calls->nodes.items[node].index];
	const struct ir_summary *summary = program_summary(program, routine->module);
	uint64_t hash = 0;
	uint64_t instructions = 0;
	SPAN_FOREACH(block, &summary->blocks, routine->function->blocks) {
		instructions += summary_block_size(block);
		hash = XXH3_64bits_withSeed(block->operations, sizeof(block->operations), hash);
		SPAN_FOREACH(next, &summary->successors, block->successors)
			hash = XXH3_64bits_withSeed(next, sizeof(*next), hash);
	}
	return instructions >= LEAST_INSTRUCTIONS ? hash : 0;
}
