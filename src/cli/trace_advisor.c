#include "cli/trace_advisor.h"

#include "cli/progress.h"
#include "ir/record.h"
#include "predict/prediction_cache.h"
#include "target/memory_map.h"
#include "target/proc.h"

struct error *trace_advisor_predict(struct trace_advisor *advisor, char *const *paths)
{
	AUTO(progress_end) struct progress progress = progress_begin();
	struct predict_inputs inputs = {
		.paths = paths,
		.on_progress = progress_show_stage,
		.context = &progress,
	};
	struct prediction *prediction = NULL;
	struct error *err =
		predict_cached(&inputs, advisor->model_path, advisor->rule, &prediction);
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
					      .calls = function->calls,
					      .name = function->name,
					      .file = function->file,
					      .line = function->line,
				      });
		}
	}
}

static bool has_ir(const struct elf_file *module)
{
	struct cursor ir;
	return elf_file_section(module, IR_SECTION_NAME, &ir);
}

static bool has_debug_info(const struct elf_file *module)
{
	struct cursor info;
	return elf_file_section(module, ".debug_info", &info);
}

/// Adds the process's other modules that have IR and no prediction yet. They may be libraries that
/// only its own environment leads to, as under a libtool script.
static void add_companions(const struct trace_advisor *advisor, pid_t pid, string_list *paths)
{
	AUTO(buffer_release) struct buffer maps = {0};
	char *rest = pid && proc_read(pid, "maps", &maps) ? (char *)maps.bytes : NULL;
	for (struct mapping_news mapping; mapping_news_next(&rest, &mapping);) {
		AUTO(vec_release) advice_list known = {0};
		collect_advice(advisor, mapping.path, &known);
		if (mapping.path[0] != '/' || known.count > 0 ||
		    string_list_contains(paths, mapping.path))
			continue;
		AUTO(elf_file_release) struct elf_file *file = NULL;
		error_free(elf_file_open(mapping.path, &file));
		if (file && has_ir(file))
			string_list_add(paths, mapping.path);
	}
}

struct error *trace_advisor_advise(void *context, const struct elf_file *module, pid_t pid,
				   advice_list *out)
{
	struct trace_advisor *advisor = context;
	const char *path = elf_file_path(module);
	collect_advice(advisor, path, out);
	// For functions that are chosen by name, a prediction is only a slow way to their lines.
	if (out->count > 0 || !has_ir(module) || (!advisor->selects && has_debug_info(module)))
		return NULL;

	AUTO(string_list_release) string_list paths = {0};
	string_list_add(&paths, path);
	add_companions(advisor, pid, &paths);
	struct error *err = trace_advisor_predict(advisor, paths.items);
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
}
