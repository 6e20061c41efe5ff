/// Prints the call graph and the static estimates of its arguments as JSON, so that tests can check
/// what the model is shown without depending on what the model makes of it.
#include <math.h>

#include "base/json_writer.h"
#include "predict/estimates.h"
#include "predict/summarizer.h"

struct dump {
	struct json_writer json;
	const struct program *program;
	const struct call_graph *graph;
	const struct estimates *estimates;
};

static void put_name(struct dump *dump, const char *key, uint32_t index)
{
	const struct program *program = dump->program;
	struct call_graph_node node = dump->graph->nodes.items[index];
	AUTO(memory_release) char *hub = string_format("hub %u", index);
	const char *name = hub;
	if (node.kind == NODE_BRIDGE)
		name = program->rows->functions.items[node.index].name;
	if (node.kind == NODE_ROUTINE) {
		const struct routine *routine = &program->routines.items[node.index];
		name = routine->row == NO_INDEX ? routine_symbol(program, routine)->name
						: program->rows->functions.items[routine->row].name;
	}
	json_put_string(&dump->json, key, name);
}

static void put_node(struct dump *dump, uint32_t index)
{
	struct call_graph_node node = dump->graph->nodes.items[index];
	const struct node_estimate *estimate = &dump->estimates->nodes[index];
	json_begin_object(&dump->json, NULL);
	put_name(dump, "name", index);
	if (node.kind == NODE_ROUTINE) {
		uint32_t module = dump->program->routines.items[node.index].module;
		json_put_string(&dump->json, "source",
				dump->program->inputs->modules.items[module].subject);
	}
	json_put_bool(&dump->json, "reachable", estimate->is_reachable);
	json_put_number(&dump->json, "calls", expf(estimate->log_calls));
	json_put_integer(&dump->json, "blocks", estimate->blocks.count);
	json_begin_array(&dump->json, "loops");
	SPAN_FOREACH(flow, &dump->estimates->flows, estimate->blocks) {
		if (!flow->is_header)
			continue;
		json_begin_object(&dump->json, NULL);
		json_put_integer(&dump->json, "depth", flow->depth);
		json_put_bool(&dump->json, "constant", flow->loop_test == TEST_COUNTER_CONSTANT);
		json_end_object(&dump->json);
	}
	json_end_array(&dump->json);
	json_end_object(&dump->json);
}

static void put_edge(struct dump *dump, const struct call_edge *edge)
{
	static const char *const kinds[CALL_KIND_COUNT] = {
		[CALL_DIRECT] = "direct",   [CALL_INDIRECT] = "indirect",
		[CALL_BACK] = "callback",   [CALL_PARALLEL] = "parallel",
		[CALL_ESCAPED] = "escaped", [CALL_RELAYED] = "relayed",
	};
	json_begin_object(&dump->json, NULL);
	put_name(dump, "from", edge->from);
	put_name(dump, "to", edge->to);
	json_put_string(&dump->json, "kind", kinds[edge->kind]);
	json_put_number(&dump->json, "weight", expf(edge->log_weight));
	json_end_object(&dump->json);
}

int main(int argc, char **argv)
{
	struct predict_inputs request = {.paths = argv + 1};
	AUTO(inputs_release) struct inputs inputs = {0};
	AUTO(error_release)
	struct error *err = argc < 2 ? error_new("no input") : inputs_load(&request, &inputs);
	if (!err)
		err = summarize_modules(&inputs);
	if (err) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	AUTO(prediction_release) struct prediction *rows = memory_new(1, sizeof(*rows));
	AUTO(program_release) struct program program;
	program_link(&inputs, rows, &program);
	AUTO(call_graph_release) struct call_graph graph = call_graph_build(&program);
	AUTO(estimates_release) struct estimates estimates = estimates_make(&program, &graph);

	struct dump dump = {{.out = stdout}, &program, &graph, &estimates};
	json_begin_object(&dump.json, NULL);
	json_begin_array(&dump.json, "nodes");
	for (uint32_t i = 0; i < graph.nodes.count; i++)
		put_node(&dump, i);
	json_end_array(&dump.json);
	json_begin_array(&dump.json, "edges");
	VEC_FOREACH(edge, &graph.edges)
		put_edge(&dump, edge);
	json_end_array(&dump.json);
	json_end_object(&dump.json);
	return 0;
}
