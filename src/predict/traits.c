#include "predict/traits.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "predict/estimates.h"

/// How far outside the training programs' range a count and a share must be. Without a margin, one
/// ordinary program in five would be the first or the last in some trait.
#define COUNT_MARGIN 2.0F
#define SHARE_MARGIN 0.1F

struct tally {
	size_t routines;
	size_t unreached;
	size_t instructions;
	size_t instructions_in_loops;
	size_t calls;
	size_t pointer_calls;
	bool has_main;
};

static void tally_routine(struct tally *tally, const struct program *program,
			  const struct routine *routine, const struct block_flow *flow)
{
	const struct ir_summary *summary = program_summary(program, routine->module);
	tally->routines++;
	SPAN_FOREACH(block, &summary->blocks, routine->function->blocks) {
		tally->instructions += summary_block_size(block);
		tally->instructions_in_loops += flow->depth > 0 ? summary_block_size(block) : 0;
		tally->calls += block->calls.count;
		SPAN_FOREACH(call, &summary->calls, block->calls)
			tally->pointer_calls += call->callee == NO_INDEX;
		flow++;
	}
}

static float ratio(size_t part, size_t whole)
{
	return whole > 0 ? (float)part / (float)whole : 0;
}

struct traits traits_measure(const struct program *program, const struct call_graph *calls,
			     const struct estimates *estimates)
{
	struct tally tally = {0};
	for (uint32_t node = 0; node < calls->nodes.count; node++) {
		struct call_graph_node described = calls->nodes.items[node];
		if (described.kind != NODE_ROUTINE)
			continue;
		tally_routine(&tally, program, &program->routines.items[described.index],
			      estimates_flow(estimates, node, 0));
		tally.unreached += !estimates->nodes[node].is_reachable;
	}
	size_t rows = program->rows->functions.count;
	size_t without_code = 0;
	VEC_FOREACH(function, &program->rows->functions) {
		without_code += function->size_bytes == 0;
		tally.has_main |= strcmp(function->symbol, "main") == 0 ||
				  strcmp(function->name, "MAIN") == 0;
	}
	return (struct traits){{
		[TRAIT_FUNCTIONS] = (float)rows,
		[TRAIT_FUNCTION_SIZE] = ratio(tally.instructions, tally.routines),
		[TRAIT_WITHOUT_IR] = ratio(program->rows->by_size_count, rows),
		[TRAIT_WITHOUT_CODE] = ratio(without_code, rows),
		[TRAIT_UNREACHED] = ratio(tally.unreached, tally.routines),
		[TRAIT_IN_LOOPS] = ratio(tally.instructions_in_loops, tally.instructions),
		[TRAIT_POINTER_CALLS] = ratio(tally.pointer_calls, tally.calls),
		[TRAIT_WITHOUT_MAIN] = !tally.has_main,
	}};
}

char *trait_describe_if_unusual(enum trait trait, float value, float least, float most)
{
	static const char *const subjects[TRAIT_COUNT] = {
		[TRAIT_FUNCTIONS] = "functions",
		[TRAIT_FUNCTION_SIZE] = "instructions in the mean function",
		[TRAIT_WITHOUT_IR] = "of its functions without IR",
		[TRAIT_WITHOUT_CODE] = "of its functions not compiled, so that inlining is unknown",
		[TRAIT_UNREACHED] = "of its functions out of reach of any call",
		[TRAIT_IN_LOOPS] = "of its code in loops",
		[TRAIT_POINTER_CALLS] = "of its calls through pointers",
	};
	if (trait <= TRAIT_FUNCTION_SIZE) {
		if (value >= least / COUNT_MARGIN && value <= most * COUNT_MARGIN)
			return NULL;
		bool is_one = trait == TRAIT_FUNCTIONS && lroundf(value) == 1;
		return string_format("%s %s (they had %s to %s)", text_count(lroundf(value)).text,
				     is_one ? "function" : subjects[trait],
				     text_count(lroundf(least)).text,
				     text_count(lroundf(most)).text);
	}
	if (value >= least - SHARE_MARGIN && value <= most + SHARE_MARGIN)
		return NULL;
	if (trait == TRAIT_WITHOUT_MAIN)
		return string_copy(value > 0 ? "no main function" : "a main function");
	if (most == 0)
		return string_format("%.0f%% %s (they had none)", 100 * value, subjects[trait]);
	return string_format("%.0f%% %s (they had %.0f%% to %.0f%%)", 100 * value, subjects[trait],
			     100 * least, 100 * most);
}
