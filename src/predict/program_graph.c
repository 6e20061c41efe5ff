#include "predict/program_graph.h"

#include <math.h>

#include "predict/attribution.h"
#include "predict/features.h"
#include "predict/fingerprint.h"
#include "predict/model_notes.h"
#include "predict/summarizer.h"

static struct error *nothing_to_rank(const struct inputs *inputs)
{
	VEC_FOREACH(module, &inputs->modules) {
		if (module->has_summary || !module->problem)
			continue;
		struct error *err = error_new("%s: %s", module->subject, module->problem);
		return module->hint ? error_hint(err, "%s", module->hint) : err;
	}
	return error_hint(error_new("no function is defined in %s%s", inputs->request->paths[0],
				    inputs->request->paths[1] ? " or the other inputs" : ""),
			  "name the program, or the sources that hold its code");
}

static void describe_program(const struct program *program, struct program_graph *out)
{
	AUTO(call_graph_release) struct call_graph calls = call_graph_build(program);
	AUTO(estimates_release) struct estimates estimates = estimates_make(program, &calls);
	features_make(program, &calls, &estimates, out);
	out->control = control_flow_make(program, &calls, &estimates);
	attribute_nodes(program, &calls, &estimates, out);
	out->node_names = node_names_make(program, &calls);
	out->heuristics = heuristics_weigh(program, &calls, &estimates);
	out->rows->traits = traits_measure(program, &calls, &estimates);
	for (size_t row = 0; row < out->rows->functions.count; row++)
		out->rows->functions.items[row].fingerprint =
			fingerprint_of(program, &calls, out->row_nodes[row]);
	if (!program->inputs->request->keeps_evidence)
		return;
	out->rows->evidence = evidence_collect(program, &calls, &estimates);
	for (size_t row = 0; row < out->rows->functions.count; row++)
		out->rows->functions.items[row].node = out->caller_nodes[row];
}

struct error *program_graph_load(const struct predict_inputs *request, struct program_graph **out)
{
	AUTO(inputs_release) struct inputs inputs = {0};
	struct error *err = inputs_load(request, &inputs);
	if (!err)
		err = summarize_modules(&inputs);
	if (err)
		return err;

	inputs_report_progress(&inputs, "building the graph", 0, 0);
	AUTO(program_graph_release) struct program_graph *result = memory_new(1, sizeof(*result));
	result->rows = memory_new(1, sizeof(*result->rows));
	result->rows->helper_stopped = inputs.helper_stopped;
	AUTO(program_release) struct program program;
	program_link(&inputs, result->rows, &program);
	if (result->rows->functions.count == 0)
		return nothing_to_rank(&inputs);
	describe_program(&program, result);
	*out = TAKE(result);
	return NULL;
}

void program_graph_free(struct program_graph *program)
{
	gnn_graph_release(&program->graph);
	vec_release(&program->region_blocks);
	control_flow_release(&program->control);
	prediction_release(&program->rows);
	vec_release(&program->parts);
	vec_release(&program->call_parts);
	free(program->call_bounds);
	free(program->node_names);
	free(program->row_nodes);
	free(program->caller_nodes);
	free(program->size_shares);
	free(program->heuristics);
	free(program);
}

static void add_up_totals(struct program_graph *program)
{
	struct predicted_function *rows = program->rows->functions.items;
	size_t count = program->rows->functions.count;
	AUTO(memory_release)
	double *totals = memory_new(program->graph.functions.count, sizeof(*totals));
	for (size_t row = 0; row < count; row++)
		if (program->caller_nodes[row] != NO_INDEX)
			totals[program->caller_nodes[row]] = rows[row].share;
	VEC_FOREACH(part, &program->call_parts)
		totals[part->caller] += part->fraction * totals[part->callee];
	for (size_t row = 0; row < count; row++) {
		uint32_t node = program->caller_nodes[row];
		rows[row].total_share =
			fmax(rows[row].share, node == NO_INDEX ? 0 : fmin(totals[node], 1));
	}
}

static double expected_calls(struct gnn_estimate estimate, struct call_bound bound)
{
	return fmin(fmax(estimate.calls, 1), bound.most_calls) *
	       (bound.surely_runs ? 1 : estimate.runs);
}

void program_graph_apply(struct program_graph *program, const struct gnn_estimate *estimates)
{
	struct predicted_function *rows = program->rows->functions.items;
	size_t count = program->rows->functions.count;
	double by_size = 0;
	for (size_t row = 0; row < count; row++) {
		uint32_t node = program->row_nodes[row];
		rows[row].calls = node == NO_INDEX ? NAN
						   : expected_calls(estimates[node],
								    program->call_bounds[node]);
		rows[row].share = program->size_shares[row];
		by_size += program->size_shares[row];
	}
	double by_model = 0;
	VEC_FOREACH(part, &program->parts)
		by_model += estimates[part->node].share * part->fraction;
	for (size_t i = 0; by_model > 0 && i < program->parts.count; i++) {
		struct row_part part = program->parts.items[i];
		rows[part.row].share +=
			estimates[part.node].share * part.fraction * (1 - by_size) / by_model;
	}
	add_up_totals(program);
}

struct error *program_graph_predict(struct program_graph *program, const struct gnn_model *model)
{
	AUTO(memory_release)
	struct gnn_estimate *estimates =
		memory_new(program->graph.functions.count, sizeof(*estimates));
	AUTO(model_notes_release) struct model_notes notes = {0};
	struct error *err = model_notes_decode(gnn_model_appendix(model), &notes);
	if (!err && program->parts.count > 0)
		err = gnn_model_predict(model, &program->graph, estimates);
	if (err)
		return err;
	program_graph_apply(program, estimates);
	program->rows->calibration = notes.calibration;
	program->rows->recalled_count = experience_recall(&notes.experience, program->rows);
	if (program->rows->recalled_count > 0)
		add_up_totals(program);
	return NULL;
}
