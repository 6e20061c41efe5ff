/// The reader of block labels, against a graph of one function with a loop.
#include "base/buffer.h"
#include "ir/flow_shape.h"
#include "learn/block_counts.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	BLOCK_COUNT = 3
};

static const struct flow_edge EDGES[] = {{0, 1}, {1, 1}, {1, 2}};

static void try_text(const struct program_graph *program, const char *start, const uint8_t *bytes,
		     size_t size)
{
	AUTO(buffer_release) struct buffer text = {0};
	buffer_puts(&text, start);
	buffer_append(&text, bytes, size);
	AUTO(block_counts_release) struct block_counts counts = {0};
	error_free(block_counts_parse(text.bytes, text.size, program, &counts));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct node_name name = {.symbol = "f", .file = ""};
	struct program_graph program = {.node_names = &name};
	VEC_PUSH(&program.graph.functions, (struct gnn_function){0});
	for (int i = 0; i < BLOCK_COUNT; i++)
		VEC_PUSH(&program.control.blocks, (struct control_block){0});
	AUTO(flow_shape_release) struct flow_shape shape = {.block_count = BLOCK_COUNT};
	for (size_t i = 0; i < ARRAY_LENGTH(EDGES); i++) {
		VEC_PUSH(&shape.edges, EDGES[i]);
		VEC_PUSH(&program.control.flows, (struct control_edge){.from_block = EDGES[i].from,
								       .to_block = EDGES[i].to});
	}

	// The second try goes on from a row that fits the function, so that its counts get read.
	AUTO(memory_release)
	char *start = string_format("symbol\tfile\tshape\tcalls\tedges\nf\t\t%08x\t1\t",
				    flow_shape_hash(&shape));
	try_text(&program, "", bytes, size);
	try_text(&program, start, bytes, size);
	gnn_graph_release(&program.graph);
	control_flow_release(&program.control);
	return 0;
}
