#include "cli/trace_advisor.h"

#include "cli/progress.h"
#include "ir/record.h"

static void show_progress(void *context, const char *stage, size_t done, size_t total)
{
	progress_update(context, "%s (%zu of %zu)", stage, done, total);
}

struct error *trace_advisor_predict(struct trace_advisor *advisor, const char *path)
{
	struct error *err =
		advisor->model ? NULL : gnn_model_load(advisor->model_path, &advisor->model);
	if (err)
		return err;

	AUTO(progress_end) struct progress progress = progress_begin();
	struct predict_inputs inputs = {
		.paths = (char *[]){(char *)path, NULL},
		.on_progress = show_progress,
		.context = &progress,
	};
	struct prediction *prediction = NULL;
	err = predict(&inputs, advisor->model, advisor->rule, &prediction);
	if (!err)
		VEC_PUSH(&advisor->predictions, prediction);
	return err;
}

/// Gives the advice of the first prediction that covers the module.
static void collect_advice(const struct trace_advisor *advisor, const char *path, advice_list *out)
{
	for (size_t i = 0; i < advisor->predictions.count && out->count == 0; i++) {
		VEC_FOREACH(function, &advisor->predictions.items[i]->functions) {
			if (strcmp(function->module, path) != 0)
				continue;
			VEC_PUSH(out, (struct function_advice){
					      .table_index = function->table_index,
					      .selected = advisor->selects && function->selected,
					      .share = function->share,
					      .name = function->name,
					      .file = function->file,
					      .line = function->line,
				      });
		}
	}
}

struct error *trace_advisor_advise(void *context, const struct elf_file *module, advice_list *out)
{
	struct trace_advisor *advisor = context;
	const char *path = elf_file_path(module);
	struct cursor ir;
	collect_advice(advisor, path, out);
	if (out->count > 0 || !elf_file_section(module, IR_SECTION_NAME, &ir))
		return NULL;

	struct error *err = trace_advisor_predict(advisor, path);
	if (err && advisor->selects)
		return err;
	// Functions that are chosen by name can do without a prediction.
	error_free(err);
	collect_advice(advisor, path, out);
	return NULL;
}

void trace_advisor_release(struct trace_advisor *advisor)
{
	VEC_FOREACH(prediction, &advisor->predictions)
		prediction_free(*prediction);
	vec_release(&advisor->predictions);
	gnn_model_release(&advisor->model);
}
