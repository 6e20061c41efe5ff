#include "report/view_json.h"

#include <inttypes.h>
#include <math.h>

#include "profile/costs.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/annotation.h"
#include "report/disassembly.h"
#include "report/source_text.h"
#include "report/view_rows.h"

static void put_self(struct document *doc, const struct usage *usages)
{
	document_by_metric(doc, "self", &usages->self.value, sizeof(*usages));
}

static void put_total(struct document *doc, const struct usage *usages)
{
	document_by_metric(doc, "total", &usages->total.value, sizeof(*usages));
}

static void put_usages(struct document *doc, const struct usage *usages)
{
	put_self(doc, usages);
	put_total(doc, usages);
	if (profile_is_count(doc->profile)) {
		document_calls(doc, usages->total.samples);
	} else if (!doc->summary) {
		document_samples_by_metric(doc, "self_samples", &usages->self.samples,
					   sizeof(*usages));
		document_samples_by_metric(doc, "total_samples", &usages->total.samples,
					   sizeof(*usages));
	}
}

static void put_nameless(struct document *doc, const char *name)
{
	json_put_null(&doc->json, "id");
	json_put_string(&doc->json, "name", name);
}

static void put_module(struct document *doc, const struct views *views, const struct view_row *row)
{
	const struct module *module = &doc->profile->modules.items[row->key];
	json_put_string(&doc->json, "name", row->name);
	json_put_string(&doc->json, "path", module->path);
	json_put_string(&doc->json, "build_id", *module->build_id ? module->build_id : NULL);
	uint64_t unresolved = 0;
	for (size_t i = 0; i < doc->profile->metrics.count; i++)
		unresolved += views->stacks->sums[i].unresolved_by_module[row->key].samples;
	if (views->costs)
		unresolved = views->stacks->sums[0].unresolved_by_module[row->key].value;
	document_count(doc, "unresolved", unresolved);
	json_put_string(&doc->json, "shortfall",
			profile_text(doc->profile, FACT_OF_MODULE, row->key, FACT_SHORTFALL));
}

/// Leaves out what a count cannot know.
static void put_row_usages(struct document *doc, const struct views *views,
			   const struct usage_table *table, const struct usage *usages)
{
	if (views->costs && table == &views->modules) {
		put_self(doc, usages);
	} else if (views->costs &&
		   (table == &views->callers.rows || table == &views->callees.rows)) {
		put_total(doc, usages);
		document_calls(doc, usages->total.samples);
	} else {
		put_usages(doc, usages);
	}
}

/// A table, and how to list it.
struct listing {
	const char *key;
	const struct usage_table *table;
	enum key_kind kind;
	enum report_order order;
};

static void put_rows(struct document *doc, const struct views *views, struct metric_id metric,
		     struct listing listing)
{
	AUTO(vec_release)
	view_row_list rows =
		view_rows(doc->profile, listing.table, listing.kind, metric, listing.order);
	json_begin_array(&doc->json, listing.key);
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		if (listing.kind == KEYS_MODULES)
			put_module(doc, views, row);
		else if (row->function.index == NO_INDEX)
			put_nameless(doc, row->name);
		else
			document_reference(doc, row->function);
		if (listing.kind == KEYS_FRAMES) {
			const struct frame *frame = &doc->profile->frames.items[row->key];
			document_place(doc, frame->file, frame->line);
		}
		put_row_usages(doc, views, listing.table, row->usages);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void begin_closeup(struct document *doc, const char *key, const struct closeup *closeup)
{
	json_begin_object(&doc->json, key);
	json_put_string(&doc->json, "pattern", closeup->pattern);
	json_begin_array(&doc->json, "matches");
	VEC_FOREACH(function, &closeup->functions) {
		json_begin_object(&doc->json, NULL);
		document_reference(doc, *function);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	put_usages(doc, closeup->whole.cells.items);
}

static void put_source_file(struct document *doc, const struct annotated_line *lines, size_t count,
			    const string_list *folders)
{
	const char *file = lines[0].frame->file;
	AUTO(source_text_release) struct source_text text = {0};
	if (*file)
		text = source_text_read(doc->profile, lines[0].frame, folders);
	json_begin_object(&doc->json, NULL);
	json_put_string(&doc->json, "file", *file ? file : NULL);
	json_put_string(&doc->json, "problem", text.problem);
	json_begin_array(&doc->json, "lines");
	for (size_t i = 0; i < count; i++) {
		uint32_t line = lines[i].frame->line;
		json_begin_object(&doc->json, NULL);
		json_put_number(&doc->json, "line", line ? (double)line : NAN);
		json_put_string(&doc->json, "text", source_text_line(&text, line));
		put_usages(doc, lines[i].usages);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_source(struct document *doc, const struct closeup *source,
		       const string_list *folders)
{
	AUTO(vec_release) annotated_line_list lines = annotated_lines(doc->profile, source);
	begin_closeup(doc, "source", source);
	json_begin_array(&doc->json, "files");
	for (size_t first = 0; first < lines.count;) {
		size_t count = annotated_file_length(&lines, first);
		put_source_file(doc, &lines.items[first], count, folders);
		first += count;
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_instruction(struct document *doc, const struct listed_instruction *instruction)
{
	AUTO(memory_release)
	char *address = string_format("0x%" PRIx64, instruction->site->address);
	AUTO(memory_release) char *text = disassembly_text(instruction->site);
	json_begin_object(&doc->json, NULL);
	document_reference(doc, instruction->frame->function);
	json_put_string(&doc->json, "address", address);
	json_put_string(&doc->json, "text", text);
	document_place(doc, instruction->frame->file, instruction->frame->line);
	put_usages(doc, instruction->usages);
	json_end_object(&doc->json);
}

static void put_disassembly(struct document *doc, const struct views *views)
{
	AUTO(vec_release) instruction_list instructions = disassembly_instructions(views);
	begin_closeup(doc, "disassembly", &views->disassembly);
	json_begin_array(&doc->json, "instructions");
	VEC_FOREACH(instruction, &instructions)
		put_instruction(doc, instruction);
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

void document_views(struct document *doc, const struct views *views,
		    const struct report_options *options)
{
	struct metric_id metric = options->metric;
	enum report_order order = options->order;
	if (views->request.modules)
		put_rows(doc, views, metric,
			 (struct listing){"modules", &views->modules, KEYS_MODULES, order});
	if (views->request.lines)
		put_rows(doc, views, metric,
			 (struct listing){"lines", &views->lines, KEYS_FRAMES, order});
	order = closeup_order(order);
	if (views->request.callers) {
		begin_closeup(doc, "callers", &views->callers);
		put_rows(doc, views, metric,
			 (struct listing){"rows", &views->callers.rows, KEYS_CALLERS, order});
		json_end_object(&doc->json);
	}
	if (views->request.callees) {
		begin_closeup(doc, "callees", &views->callees);
		put_rows(doc, views, metric,
			 (struct listing){"rows", &views->callees.rows, KEYS_FUNCTIONS, order});
		json_end_object(&doc->json);
	}
	if (views->request.source)
		put_source(doc, &views->source, options->source_folders);
	if (views->request.disassembly)
		put_disassembly(doc, views);
}

void document_view_functions(struct document *doc, const struct views *views,
			     const struct report_options *options)
{
	AUTO(vec_release)
	view_row_list rows = view_rows(doc->profile, &views->functions, KEYS_FUNCTIONS,
				       options->metric, options->order);
	if (options->is_net)
		view_rows_sort_by_net(&rows, options->metric, options->order, false);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		document_function(doc, row->function);
		if (!views->costs)
			json_put_null(&doc->json, "calls");
		put_usages(doc, row->usages);
		json_put_bool(&doc->json, "inlined", views->only_inlined[row->key]);
		json_put_bool(
			&doc->json, "unresolved",
			profile_count(doc->profile, FACT_OF_FUNCTION, row->key, FACT_UNRESOLVED));
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

void document_view_threads(struct document *doc, const struct views *views,
			   const struct report_options *options)
{
	json_begin_array(&doc->json, "threads");
	VEC_FOREACH(thread, &views->threads) {
		json_begin_object(&doc->json, NULL);
		document_thread(doc, thread->thread);
		document_by_metric(doc, "total", &thread->sums->value, sizeof(*thread->sums));
		if (!views->costs)
			document_samples_by_metric(doc, "total_samples", &thread->sums->samples,
						   sizeof(*thread->sums));
		if (views->request.threads)
			put_rows(doc, views, options->metric,
				 (struct listing){"functions", &thread->functions, KEYS_FUNCTIONS,
						  options->order});
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

typedef VEC(struct path_values) path_values_list;

static void path_values_list_release(path_values_list *list)
{
	VEC_FOREACH(values, list)
		path_values_release(values);
	vec_release(list);
}

static void put_path_values(struct document *doc, const path_values_list *by_metric, uint32_t node)
{
	const struct metric *metrics = doc->profile->metrics.items;
	json_begin_object(&doc->json, "self");
	for (size_t i = 0; i < by_metric->count; i++)
		document_value(doc, metrics[i].name, &metrics[i], by_metric->items[i].self[node]);
	json_end_object(&doc->json);
	json_begin_object(&doc->json, "total");
	for (size_t i = 0; i < by_metric->count; i++)
		document_value(doc, metrics[i].name, &metrics[i], by_metric->items[i].total[node]);
	json_end_object(&doc->json);
}

/// The nodes with a value in any metric, in a walk that takes heavier siblings first.
static path_list order_paths(const struct path_tree *tree, const path_values_list *by_metric,
			     struct metric_id metric)
{
	path_list nodes = path_tree_heaviest(tree, &by_metric->items[metric.index], 0, 0, SIZE_MAX);
	size_t kept = 0;
	VEC_FOREACH(node, &nodes) {
		bool has_value = false;
		VEC_FOREACH(values, by_metric)
			has_value |= values->total[*node] > 0;
		if (has_value)
			nodes.items[kept++] = *node;
	}
	nodes.count = kept;
	path_tree_walk(tree, &nodes);
	return nodes;
}

void document_view_tree(struct document *doc, const struct views *views,
			const struct report_options *options)
{
	const struct path_tree *tree = &views->tree;
	AUTO(path_values_list_release) path_values_list by_metric = {0};
	for (uint32_t i = 0; i < doc->profile->metrics.count; i++)
		VEC_PUSH(&by_metric,
			 path_tree_values(tree, &views->stacks->weights, (struct metric_id){i}));
	AUTO(vec_release) path_list order = order_paths(tree, &by_metric, options->metric);

	AUTO(memory_release) uint32_t *positions = indices_new(tree->nodes.count);
	json_begin_array(&doc->json, "tree");
	VEC_FOREACH(index, &order) {
		const struct path_node *node = &tree->nodes.items[*index];
		positions[*index] = index - order.items;
		json_begin_object(&doc->json, NULL);
		if (node->function.index == NO_INDEX)
			put_nameless(doc, CUT_NAME);
		else
			document_reference(doc, node->function);
		json_put_number(&doc->json, "parent",
				node->parent == NO_INDEX ? NAN : (double)positions[node->parent]);
		document_count(doc, "depth", node->depth);
		json_put_bool(&doc->json, "inlined", node->inlined);
		put_path_values(doc, &by_metric, *index);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}
