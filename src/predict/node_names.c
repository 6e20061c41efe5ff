#include "predict/node_names.h"

#include "base/file.h"

static struct node_name name_of(const struct program *program, const struct routine *routine)
{
	const struct summary_symbol *symbol = routine_symbol(program, routine);
	const struct source_module *module = &program->inputs->modules.items[routine->module];
	bool is_local =
		(symbol->flags & SYMBOL_INTERNAL) ||
		((symbol->flags & SYMBOL_WEAK) && routine_is_private_copy(program, routine));
	const char *source = module->record ? module->record->source : module->subject;
	struct string_table *strings = &program->rows->strings;
	return (struct node_name){
		.symbol = string_table_keep(strings, symbol->name),
		.file = string_table_keep(strings, is_local ? path_base_name(source) : ""),
		.is_approximate = module->record && *module->record->problem,
	};
}

struct node_name *node_names_make(const struct program *program, const struct call_graph *calls)
{
	struct node_name *names = memory_new(calls->nodes.count, sizeof(*names));
	for (size_t i = 0; i < calls->nodes.count; i++) {
		const struct call_graph_node *node = &calls->nodes.items[i];
		if (node->kind == NODE_ROUTINE)
			names[i] = name_of(program, &program->routines.items[node->index]);
	}
	return names;
}
