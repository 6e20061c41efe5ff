#include "predict/predict.h"

#include <string.h>

#include "base/file.h"
#include "predict/program_graph.h"

int predicted_function_compare(const void *left_item, const void *right_item)
{
	const struct predicted_function *left = left_item;
	const struct predicted_function *right = right_item;
	if (left->share != right->share)
		return COMPARE(right->share, left->share);
	if (left->size_bytes != right->size_bytes)
		return COMPARE(right->size_bytes, left->size_bytes);
	int order = strcmp(left->symbol, right->symbol);
	if (order == 0)
		order = strcmp(left->module, right->module);
	return order ? order : COMPARE(left->table_index, right->table_index);
}

void prediction_select(struct prediction *prediction, struct selection_rule rule)
{
	size_t wanted = selection_rule_apply(rule, prediction->functions.count);
	prediction->selected_count = 0;
	VEC_FOREACH(function, &prediction->functions) {
		struct pattern_module module = {.base_name = path_base_name(function->module)};
		function->selected =
			prediction->selected_count < wanted &&
			!(rule.excluded && pattern_set_match(rule.excluded, module,
							     function->symbol, function->name));
		prediction->selected_count += function->selected;
	}
}

struct error *predict(const struct predict_inputs *inputs, const struct gnn_model *model,
		      struct selection_rule rule, struct prediction **out)
{
	AUTO(program_graph_release) struct program_graph *program = NULL;
	struct error *err = program_graph_load(inputs, &program);
	if (err)
		return err;

	if (inputs->on_progress)
		inputs->on_progress(inputs->context, "running the model", 0, 0);
	err = program_graph_predict(program, model);
	if (err)
		return err;

	struct prediction *prediction = TAKE(program->rows);
	VEC_SORT(&prediction->functions, predicted_function_compare);
	prediction_select(prediction, rule);
	*out = prediction;
	return NULL;
}

void prediction_free(struct prediction *prediction)
{
	vec_release(&prediction->functions);
	vec_release(&prediction->gaps);
	evidence_release(&prediction->evidence);
	string_table_release(&prediction->strings);
	free(prediction);
}
