/// The model file's reader, and predicting with whatever it accepts.
#include <xxhash.h>

#include "changed_file.h"
#include "gnn/ensemble.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/// Returns false if the bytes are refused.
static bool try_model(const void *bytes, size_t size)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	error_free(gnn_model_decode(bytes, size, &model));
	if (!model)
		return false;
	AUTO(gnn_graph_release) struct gnn_graph graph = {.schema = model->shape.schema};
	gnn_graph_add_function(&graph, (struct gnn_function){0});
	gnn_graph_add_region(&graph, (struct gnn_region){.parent = NO_INDEX});
	gnn_graph_add_call(&graph, (struct gnn_call){0});
	struct gnn_estimate estimate;
	error_free(gnn_model_predict(model, &graph, &estimate));
	return true;
}

static void encode_small_model(struct buffer *out)
{
	AUTO(gnn_model_release) struct gnn_model *model = memory_new(1, sizeof(*model));
	model->shape = (struct network_shape){
		.region_state = 1, .call_state = 1, .function_state = 1, .region_rounds = 1};
	model->network_count = 1;
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		for (size_t k = 0; k < input_width(model->shape.schema, kind); k++)
			VEC_PUSH(&model->scales.columns[kind], (struct column_scale){.factor = 1});
	model->weights =
		memory_new(GNN_ENSEMBLES * network_weight_count(model->shape), sizeof(float));
	gnn_model_set_appendix(model, cursor_over("notes", strlen("notes")));
	gnn_model_encode(model, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	try_model(bytes, size);

	// Random bytes never have the right checksum, so they also serve as changes to a model.
	AUTO(buffer_release) struct buffer changed = {0};
	encode_small_model(&changed);
	changed.size -= sizeof(uint64_t);
	change_bytes(&changed, cursor_over(bytes, size));
	buffer_u64(&changed, XXH3_64bits(changed.bytes, changed.size));
	bool is_read = try_model(changed.bytes, changed.size);
	assert(is_read || size > 0);
	return 0;
}
