#include "definitions.h"

#include <assert.h>

#include "base/file.h"
#include "symbols/loose_name.h"

/// What flang calls every source in the symbol table.
#define FLANG_UNIT "FIRModule"

enum {
	/// How deeply tasks may nest and still be traced back to their function.
	MAX_TASK_NESTING = 16
};

/// A function on either side that found no namesake on the other.
struct leftover {
	struct loose_symbol name;
	uint32_t index;
	uint32_t line;
};

typedef VEC(struct leftover) leftover_list;

uint32_t definitions_find(const struct definitions *definitions, LLVMValueRef function)
{
	return index_map_get(&definitions->by_function, pointer_key(function));
}

struct pairing {
	struct definitions *definitions;
	const struct object_code *object;
	/// The base name of the module's source.
	const char *unit;
};

/// In a linked file, the static functions of other sources are not.
static bool is_candidate(const struct pairing *pairing, uint32_t index)
{
	const char *unit = pairing->object->table->functions.items[index].unit;
	return !pairing->object->is_linked || !*unit || strcmp(unit, FLANG_UNIT) == 0 ||
	       strcmp(path_base_name(unit), pairing->unit) == 0;
}

static uint32_t find_namesake(const struct pairing *pairing, LLVMValueRef global)
{
	const struct function_table *table = pairing->object->table;
	uint32_t index = function_table_find(table, value_name(global));
	if (!pairing->object->is_linked)
		return index;
	for (; index != NO_INDEX; index = table->functions.items[index].next_namesake) {
		bool is_static = *table->functions.items[index].unit;
		if (is_candidate(pairing, index) && (is_static || !value_is_internal(global)))
			break;
	}
	return index;
}

static void pair_by_name(const struct pairing *pairing, LLVMValueRef global)
{
	uint32_t index = definitions_find(pairing->definitions, value_as_function(global));
	// The numbers of OpenMP bodies depend on the compiler's options. The bodies of clang's
	// tasks, which start with a dot, have nothing else to go by.
	const char *name = value_name(global);
	if (index == NO_INDEX || (symbol_is_openmp_body(name) && name[0] != '.'))
		return;
	assert(index < pairing->definitions->list.count);
	struct definition *definition = &pairing->definitions->list.items[index];
	if (definition->compiled == NO_INDEX)
		definition->compiled = find_namesake(pairing, global);
}

static LLVMValueRef first_user(LLVMValueRef function)
{
	FOR_EACH_USE(use, function)
		if (LLVMIsAInstruction(LLVMGetUser(use)))
			return LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
	return NULL;
}

/// clang does not name the body of a task after its function.
static const char *task_host(LLVMValueRef function)
{
	for (int depth = 0; function && depth < MAX_TASK_NESTING; depth++) {
		if (value_name(function)[0] != '.')
			return value_name(function);
		function = first_user(function);
	}
	return NULL;
}

/// True for an OpenMP body that the runtime never sees, because another body calls it.
static bool is_inner_body(LLVMValueRef function)
{
	if (!symbol_is_openmp_body(value_name(function)))
		return false;
	FOR_EACH_USE(use, function)
		if (!value_is_call(LLVMGetUser(use)) ||
		    LLVMGetCalledValue(LLVMGetUser(use)) != function)
			return false;
	return value_name(function)[0] == '.';
}

/// Compilers number namesakes in the order of the source.
static int compare_leftovers(const void *left_item, const void *right_item)
{
	const struct leftover *left = left_item;
	const struct leftover *right = right_item;
	if (left->line != right->line)
		return COMPARE(left->line, right->line);
	return strverscmp(left->name.symbol, right->name.symbol);
}

static struct loose_symbol *sorted_names(leftover_list *leftovers)
{
	VEC_SORT(leftovers, compare_leftovers);
	struct loose_symbol *names = memory_new(leftovers->count, sizeof(*names));
	for (size_t i = 0; i < leftovers->count; i++)
		names[i] = leftovers->items[i].name;
	return names;
}

static void pair_leftovers(const struct pairing *pairing)
{
	struct definitions *definitions = pairing->definitions;
	const struct function_table *table = pairing->object->table;
	AUTO(memory_release) bool *taken = memory_new(table->functions.count, sizeof(*taken));
	AUTO(vec_release) leftover_list in_ir = {0};
	for (uint32_t i = 0; i < definitions->list.count; i++) {
		const struct definition *definition = &definitions->list.items[i];
		if (definition->compiled != NO_INDEX)
			taken[definition->compiled] = true;
		else if (!is_inner_body(definition->function))
			VEC_PUSH(&in_ir,
				 (struct leftover){
					 .name.symbol = value_name(definition->function),
					 .name.openmp_host = task_host(definition->function),
					 .index = i,
					 .line = definition->origin.line,
				 });
	}
	AUTO(vec_release) leftover_list in_object = {0};
	for (uint32_t i = 0; i < table->functions.count; i++)
		if (!taken[i] && is_candidate(pairing, i))
			VEC_PUSH(&in_object,
				 (struct leftover){
					 .name.symbol = table->functions.items[i].symbol,
					 .name.needs_signature = pairing->object->is_linked &&
								 !*table->functions.items[i].unit,
					 .index = i,
				 });

	if (in_ir.count == 0 || in_object.count == 0)
		return;

	AUTO(memory_release) struct loose_symbol *ir_names = sorted_names(&in_ir);
	AUTO(memory_release) struct loose_symbol *object_names = sorted_names(&in_object);
	loose_name_pair(ir_names, in_ir.count, object_names, in_object.count);
	for (size_t i = 0; i < in_ir.count; i++)
		if (ir_names[i].partner != NO_INDEX)
			definitions->list.items[in_ir.items[i].index].compiled =
				in_object.items[ir_names[i].partner].index;
}

static void pair_with_object(struct definitions *definitions, LLVMModuleRef module,
			     const struct object_code *object)
{
	AUTO(memory_release) char *source = origin_module_source(module);
	struct pairing pairing = {
		.definitions = definitions,
		.object = object,
		.unit = path_base_name(source),
	};
	FOR_EACH_FUNCTION(function, module)
		pair_by_name(&pairing, function);
	FOR_EACH_ALIAS(alias, module)
		pair_by_name(&pairing, alias);
	pair_leftovers(&pairing);

	const struct function_table *table = object->table;
	VEC_FOREACH(definition, &definitions->list) {
		if (definition->compiled == NO_INDEX)
			continue;
		const struct binary_function *compiled =
			&table->functions.items[definition->compiled];
		free(definition->origin.symbol);
		definition->origin.symbol = string_copy(compiled->symbol);
		definition->origin.size_bytes = compiled->size_bytes;
	}
}

struct definitions definitions_collect(LLVMModuleRef module, const struct object_code *object)
{
	struct definitions definitions = {0};
	FOR_EACH_FUNCTION(function, module) {
		if (LLVMIsDeclaration(function))
			continue;
		index_map_put(&definitions.by_function, pointer_key(function),
			      definitions.list.count);
		VEC_PUSH(&definitions.list, (struct definition){
						    .function = function,
						    .origin = origin_from_debug_info(function),
						    .compiled = NO_INDEX,
					    });
	}
	if (object)
		pair_with_object(&definitions, module, object);
	return definitions;
}

void definitions_release(struct definitions *definitions)
{
	VEC_FOREACH(definition, &definitions->list)
		origin_release(&definition->origin);
	vec_release(&definitions->list);
	index_map_release(&definitions->by_function);
}
