#include "gnn/model.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "gnn/ensemble.h"

/// No run makes more calls than this: about 10^13.
static const double MAX_LOG_CALLS = 30;

void gnn_model_free(struct gnn_model *model)
{
	input_scales_release(&model->scales);
	free(model->weights);
	buffer_release(&model->appendix);
	free(model);
}

struct cursor gnn_model_appendix(const struct gnn_model *model)
{
	return cursor_over(model->appendix.bytes, model->appendix.size);
}

void gnn_model_set_appendix(struct gnn_model *model, struct cursor bytes)
{
	model->appendix.size = 0;
	buffer_append(&model->appendix, bytes.bytes, bytes.size);
}

struct error *gnn_model_check_schema(const struct gnn_model *model, struct gnn_schema given)
{
	struct gnn_schema trained = model->shape.schema;
	if (memcmp(&trained, &given, sizeof(given)) == 0)
		return NULL;
	return error_hint(error_new("the model was trained on version %u of the features "
				    "(%u, %u and %u columns), but this hotseat computes version %u "
				    "(%u, %u and %u)",
				    trained.version, trained.region_width, trained.function_width,
				    trained.call_width, given.version, given.region_width,
				    given.function_width, given.call_width),
			  "train it again with `hotseat train`, or use the built-in model");
}

/// Returns [functions][OUTPUT_COUNT] for the caller to free.
static float *mean_outputs(const struct gnn_model *model, enum ensemble ensemble,
			   const struct gnn_graph *graph)
{
	AUTO(input_release) struct input input;
	input_prepare(graph, &model->scales, ensemble == ENSEMBLE_MAIN, &input);
	AUTO(tape_release) struct tape tape = {0};
	float *means = memory_new(graph->functions.count * OUTPUT_COUNT, sizeof(float));
	for (size_t network = 0; network < model->network_count; network++) {
		struct network_pass pass = {
			.shape = model->shape,
			.weights = ensemble_weights(model, ensemble, network),
		};
		struct tensor outputs = network_forward(&pass, &input, &tape).functions;
		for (size_t i = 0; i < tensor_size(outputs); i++)
			means[i] += outputs.values[i] / (float)model->network_count;
	}
	return means;
}

static void read_estimates(const struct gnn_graph *graph, const float *outputs,
			   struct gnn_estimate *estimates)
{
	size_t count = graph->functions.count;
	double longest = -INFINITY;
	for (size_t i = 0; i < count; i++)
		if (!graph->functions.items[i].is_hub)
			longest = fmax(longest, outputs[i * OUTPUT_COUNT + OUTPUT_TIME]);

	double total = 0;
	for (size_t i = 0; i < count; i++) {
		const float *output = outputs + i * OUTPUT_COUNT;
		double log_calls = network_log_calls(output[OUTPUT_CALLS]);
		bool is_hub = graph->functions.items[i].is_hub;
		estimates[i] = (struct gnn_estimate){
			.share = is_hub ? 0 : exp(output[OUTPUT_TIME] - longest),
			.calls = exp(fmin(fmax(log_calls, 0), MAX_LOG_CALLS)),
			.runs = 1 / (1 + exp(-(double)output[OUTPUT_RUNS])),
		};
		total += estimates[i].share;
	}
	for (size_t i = 0; total > 0 && i < count; i++)
		estimates[i].share /= total;
}

static struct error *predict_by(const struct gnn_model *model, enum ensemble ensemble,
				const struct gnn_graph *graph, struct gnn_estimate *estimates)
{
	struct error *err = gnn_model_check_schema(model, graph->schema);
	if (err)
		return err;
	assert(gnn_graph_is_valid(graph));

	AUTO(memory_release) float *outputs = mean_outputs(model, ensemble, graph);
	for (size_t i = 0; i < graph->functions.count * OUTPUT_COUNT; i++)
		if (!isfinite(outputs[i]))
			return error_hint(error_new("the model's weights overflow on this program"),
					  "train it again, or use the built-in model");
	read_estimates(graph, outputs, estimates);
	return NULL;
}

struct error *gnn_model_predict(const struct gnn_model *model, const struct gnn_graph *graph,
				struct gnn_estimate *estimates)
{
	return predict_by(model, ENSEMBLE_MAIN, graph, estimates);
}

struct error *gnn_model_predict_edge_free(const struct gnn_model *model,
					  const struct gnn_graph *graph,
					  struct gnn_estimate *estimates)
{
	return predict_by(model, ENSEMBLE_EDGE_FREE, graph, estimates);
}
