/// dump_block_counts PROGRAM LABELS: prints the counts that training gets from block labels.
///
///     left-out ROWS STALE-ROWS
///     unknown SYMBOL
///     function SYMBOL CALLS
///     loop SYMBOL ENTRIES REPEATS           for each block that an edge leads back to
///     branch SYMBOL COUNT...                for each block that ran and has several edges; sorted
///     leak SYMBOL COUNT                     how much more often a block was entered than left
#include <stdio.h>

#include "learn/block_counts.h"

static int compare_counts(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static void print_block(const struct control_flow *graph, const struct block_counts *counts,
			uint32_t block, const char *symbol)
{
	AUTO(vec_release) VEC(double) exits = {0};
	double leak = counts->blocks[block];
	double repeats = 0;
	for (size_t i = 0; i < graph->flows.count; i++) {
		const struct control_edge *flow = &graph->flows.items[i];
		if (flow->to_block == block && flow->is_back)
			repeats += counts->flows[i];
		if (flow->from_block == block) {
			VEC_PUSH(&exits, counts->flows[i]);
			leak -= counts->flows[i];
		}
	}
	if (repeats > 0)
		printf("loop %s %.0f %.0f\n", symbol, counts->blocks[block] - repeats, repeats);
	if (exits.count > 0 && leak != 0)
		printf("leak %s %.0f\n", symbol, leak);
	if (exits.count < 2)
		return;
	VEC_SORT(&exits, compare_counts);
	printf("branch %s", symbol);
	VEC_FOREACH(count, &exits)
		printf(" %.0f", *count);
	printf("\n");
}

static void print_counts(const struct program_graph *program, const struct block_counts *counts)
{
	printf("left-out %zu %zu\n", counts->left_out_count, counts->stale_count);
	const struct control_flow *graph = &program->control;
	for (uint32_t block = 0; block < graph->blocks.count; block++) {
		uint32_t node = graph->blocks.items[block].function;
		const char *symbol = program->node_names[node].symbol;
		bool is_entry = block == 0 || graph->blocks.items[block - 1].function != node;
		if (is_entry && counts->is_known[node])
			printf("function %s %.0f\n", symbol, counts->blocks[block]);
		else if (is_entry && symbol)
			printf("unknown %s\n", symbol);
		if (counts->blocks[block] > 0)
			print_block(graph, counts, block, symbol);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	AUTO(program_graph_release) struct program_graph *program = NULL;
	AUTO(block_counts_release) struct block_counts counts = {0};
	char *const paths[] = {argv[1], NULL};
	AUTO(error_release)
	struct error *err = program_graph_load(&(struct predict_inputs){.paths = paths}, &program);
	if (!err)
		err = block_counts_load(argv[2], program, &counts);
	if (err)
		fprintf(stderr, "%s\n", err->message);
	else
		print_counts(program, &counts);
	return err ? 1 : 0;
}
