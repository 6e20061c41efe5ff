/// The model file's reader, and predicting with whatever it accepts.
#include <xxhash.h>

#include "gnn/ensemble.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void try_model(const void *bytes, size_t size)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	error_free(gnn_model_decode(bytes, size, &model));
	if (!model)
		return;
	AUTO(gnn_graph_release) struct gnn_graph graph = {.schema = model->shape.schema};
	gnn_graph_add_function(&graph, (struct gnn_function){0});
	gnn_graph_add_region(&graph, (struct gnn_region){.parent = NO_INDEX});
	gnn_graph_add_call(&graph, (struct gnn_call){0});
	struct gnn_estimate estimate;
	error_free(gnn_model_predict(model, &graph, &estimate));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	try_model(bytes, size);

	// Random bytes never have the right checksum, so they are also tried inside a good
	// envelope.
	AUTO(buffer_release) struct buffer sealed = {0};
	buffer_puts(&sealed, "HOTMODEL");
	buffer_u32(&sealed, 2);
	buffer_append(&sealed, bytes, size);
	buffer_u64(&sealed, XXH3_64bits(sealed.bytes, sealed.size));
	try_model(sealed.bytes, sealed.size);
	return 0;
}
