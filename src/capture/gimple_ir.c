#include "capture/gimple_ir.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "capture/gimple_expression.h"

/// The numbers of the module's metadata nodes. Each function has three, after the shared ones.
enum {
	NODE_VERSION,
	NODE_UNIT,
	NODE_UNIT_FILE,
	NODE_FUNCTION_TYPE,
	SHARED_NODE_COUNT,
};
enum {
	NODE_SUBPROGRAM,
	NODE_FILE,
	NODE_LOCATION,
	FUNCTION_NODE_COUNT,
};

struct module_writer {
	const struct gimple_dump *dump;
	const struct gcc_assembly *assembly;
	/// Every global name that the functions use. The defined functions come first.
	struct string_table globals;
	/// From an index in `globals` to one in the dump's functions.
	struct index_map definitions;
	/// Has the indices in `globals` of the other names that are called.
	struct index_map declared;
	struct buffer *out;
};

struct function_writer {
	struct module_writer *module;
	struct value_writer values;
	/// From a block's number to its index.
	struct index_map blocks;
	/// From a label's index in the dump's strings to its block's number.
	struct index_map labels;
	size_t first_node;
};

static bool has_code(const struct gimple_statement *statement, const char *code)
{
	return strcmp(statement->code, code) == 0;
}

static const struct gimple_statement *last_statement(const struct gimple_block *block)
{
	static const struct gimple_statement none = {.code = ""};
	return block->statements.count > 0 ? &VEC_LAST(&block->statements) : &none;
}

/// Returns false for a function without a result.
static bool find_result_type(const struct gimple_function *function, enum gimple_type *out)
{
	VEC_FOREACH(block, &function->blocks) {
		const char *value = statement_operand(last_statement(block), 0);
		if (has_code(last_statement(block), "return") && !operand_is_absent(value)) {
			*out = operand_type(function, value);
			return true;
		}
	}
	return false;
}

/// What a call is to look like. A call of a function defined here must match the definition, or
/// it could not be inlined.
struct callee {
	struct ir_value address;
	const struct gimple_function *definition;
	/// Its index in the globals if it still has to be declared, or else NO_INDEX.
	uint32_t undeclared;
};

static struct callee find_callee(struct function_writer *writer, const char *operand)
{
	struct module_writer *module = writer->module;
	struct callee callee = {.undeclared = NO_INDEX};
	bool is_virtual = text_starts_with(operand, "OBJ_TYPE_REF(");
	operand += is_virtual ? strlen("OBJ_TYPE_REF(") : strspn(operand, "*.");
	AUTO(memory_release) char *name = string_copy_prefix(operand, strcspn(operand, ";"));
	if (operand_is_register(writer->values.function, name, NULL)) {
		callee.address = operand_read(&writer->values, name, GIMPLE_POINTER);
		return callee;
	}
	callee.address = value_of_global(&writer->values, name);
	uint32_t global = string_table_find(&module->globals, name);
	uint32_t defined = index_map_get(&module->definitions, global);
	if (defined != NO_INDEX)
		callee.definition = &module->dump->functions.items[defined];
	else if (index_map_get(&module->declared, global) == NO_INDEX)
		callee.undeclared = global;
	return callee;
}

/// Structures and functions are passed by address.
static struct ir_value read_argument(struct value_writer *values, const char *operand,
				     enum gimple_type type)
{
	if (operand_is_memory(values->function, operand))
		return value_convert(values, operand_address(values, operand, GIMPLE_INT64), type);
	return operand_read(values, operand, type);
}

static void write_call(struct function_writer *writer, const struct gimple_statement *statement)
{
	enum {
		FIRST_ARGUMENT = 2
	};
	struct value_writer *values = &writer->values;
	struct callee callee = find_callee(writer, statement_operand(statement, 0));
	const struct gimple_function *definition = callee.definition;
	const char *target = statement_operand(statement, 1);
	enum gimple_type result = operand_type(values->function, target);
	bool has_result =
		definition ? find_result_type(definition, &result) : !operand_is_absent(target);

	AUTO(buffer_release) struct buffer arguments = {0};
	AUTO(buffer_release) struct buffer types = {0};
	size_t end = definition ? FIRST_ARGUMENT + definition->parameter_count
				: statement->operands.count;
	for (size_t i = FIRST_ARGUMENT; i < end; i++) {
		const char *operand =
			i < statement->operands.count ? statement->operands.items[i] : "0";
		enum gimple_type type =
			definition ? definition->variables.items[i - FIRST_ARGUMENT].type
				   : operand_type(values->function, operand);
		const char *separator = i > FIRST_ARGUMENT ? ", " : "";
		buffer_printf(&types, "%s%s", separator, ir_type_name(type));
		buffer_printf(&arguments, "%s%s %s", separator, ir_type_name(type),
			      read_argument(values, operand, type).text);
	}

	const char *result_name = has_result ? ir_type_name(result) : "void";
	if (callee.undeclared != NO_INDEX) {
		index_map_put(&writer->module->declared, callee.undeclared, 0);
		buffer_printf(writer->module->out, "declare %s %s(%s)\n", result_name,
			      callee.address.text, buffer_text(&types));
	}
	AUTO(memory_release)
	char *call = string_format("call %s %s(%s), !dbg !%zu", result_name, callee.address.text,
				   buffer_text(&arguments), writer->first_node + NODE_LOCATION);
	if (!has_result) {
		buffer_printf(&values->body, "  %s\n", call);
		return;
	}
	struct ir_value value = value_compute(values, result, "%s", call);
	if (!operand_is_absent(target))
		operand_write(values, target, value);
}

static void write_phi(struct value_writer *values, const struct gimple_statement *phi)
{
	const char *result = statement_operand(phi, 0);
	enum gimple_type type = operand_type(values->function, result);
	operand_write(values, result,
		      value_compute(values, type, "load %s, ptr %s", ir_type_name(type),
				    value_phi_slot(values, result)));
}

/// A phi's operands read "VALUE(BLOCK)".
static void feed_phi(struct value_writer *values, const struct gimple_statement *phi, uint32_t from)
{
	const char *result = statement_operand(phi, 0);
	enum gimple_type type = operand_type(values->function, result);
	for (size_t i = 1; i < phi->operands.count; i++) {
		const char *operand = phi->operands.items[i];
		const char *origin = strrchr(operand, '(');
		if (!origin || strtoul(origin + 1, NULL, 10) != from)
			continue;
		AUTO(memory_release) char *text = string_copy_prefix(operand, origin - operand);
		struct ir_value value = read_argument(values, text, type);
		buffer_printf(&values->body, "  store %s %s, ptr %s\n", ir_type_name(type),
			      value.text, value_phi_slot(values, result));
	}
}

static void feed_successors(struct function_writer *writer, const struct gimple_block *block)
{
	VEC_FOREACH(number, &block->successors) {
		uint32_t index = index_map_get(&writer->blocks, *number);
		if (index == NO_INDEX)
			continue;
		VEC_FOREACH(statement, &writer->values.function->blocks.items[index].statements) {
			if (!has_code(statement, "phi"))
				break;
			feed_phi(&writer->values, statement, block->number);
		}
	}
}

static struct short_text block_label(const struct function_writer *writer, uint32_t number)
{
	struct short_text label = {"label %nowhere"};
	if (index_map_get(&writer->blocks, number) != NO_INDEX)
		snprintf(label.text, sizeof(label.text), "label %%b%" PRIu32, number);
	return label;
}

/// A case reads "case 4 ... 6: LABEL [ODDS]" or "default: LABEL [ODDS]".
static struct short_text case_label(const struct function_writer *writer, const char *text)
{
	text += strcspn(text, ":");
	text += strspn(text, ": ");
	AUTO(memory_release) char *name = string_copy_prefix(text, strcspn(text, " "));
	uint32_t string = string_table_find(&writer->module->dump->strings, name);
	return block_label(writer, index_map_get(&writer->labels, string));
}

/// A range stands for its first value.
static void write_switch(struct function_writer *writer, const struct gimple_statement *statement)
{
	struct buffer *body = &writer->values.body;
	const char *value =
		operand_read(&writer->values, statement_operand(statement, 0), GIMPLE_INT64).text;
	buffer_printf(body, "  switch i64 %s, %s [", value,
		      case_label(writer, statement_operand(statement, 1)).text);
	for (size_t i = 2; i < statement->operands.count; i++) {
		const char *text = statement->operands.items[i];
		buffer_printf(body, " i64 %" PRId64 ", %s",
			      (int64_t)strtoull(text + strcspn(text, " "), NULL, 10),
			      case_label(writer, text).text);
	}
	buffer_puts(body, " ]\n");
}

static void write_computed_jump(struct function_writer *writer, const struct gimple_block *block)
{
	struct buffer *body = &writer->values.body;
	const char *address =
		operand_read(&writer->values, statement_operand(last_statement(block), 0),
			     GIMPLE_INT64)
			.text;
	buffer_printf(body, "  switch i64 %s, label %%nowhere [", address);
	for (size_t i = 0; i < block->successors.count; i++)
		buffer_printf(body, " i64 %zu, %s", i,
			      block_label(writer, block->successors.items[i]).text);
	buffer_puts(body, " ]\n");
}

static void write_return(struct value_writer *values, const struct gimple_statement *statement)
{
	enum gimple_type type;
	const char *operand = statement_operand(statement, 0);
	if (!find_result_type(values->function, &type)) {
		buffer_puts(&values->body, "  ret void\n");
		return;
	}
	struct ir_value value =
		read_argument(values, operand_is_absent(operand) ? "0" : operand, type);
	buffer_printf(&values->body, "  ret %s %s\n", ir_type_name(type), value.text);
}

/// Without a goto, a block runs on into the next one unless it ends in a call that never returns.
/// Edges that only exceptions take are left out.
static uint32_t plain_successor(const struct gimple_function *function, size_t index)
{
	const struct gimple_block *block = &function->blocks.items[index];
	if (block->targets.count > 0)
		return block->targets.items[0];
	VEC_FOREACH(number, &block->successors)
		if (index + 1 < function->blocks.count && *number == block[1].number)
			return *number;
	return NO_INDEX;
}

static void write_terminator(struct function_writer *writer, size_t index)
{
	struct value_writer *values = &writer->values;
	const struct gimple_block *block = &values->function->blocks.items[index];
	const struct gimple_statement *last = last_statement(block);
	uint32_t next = plain_successor(values->function, index);
	if (has_code(last, "cond") && block->targets.count == 2) {
		struct ir_value condition =
			expression_compare(values, statement_operand(last, 0),
					   statement_operand(last, 1), statement_operand(last, 2));
		buffer_printf(&values->body, "  br i1 %s, %s, %s\n", condition.text,
			      block_label(writer, block->targets.items[0]).text,
			      block_label(writer, block->targets.items[1]).text);
	} else if (has_code(last, "switch")) {
		write_switch(writer, last);
	} else if (has_code(last, "goto")) {
		write_computed_jump(writer, block);
	} else if (has_code(last, "return")) {
		write_return(values, last);
	} else if (next != NO_INDEX) {
		buffer_printf(&values->body, "  br %s\n", block_label(writer, next).text);
	} else {
		buffer_puts(&values->body, "  unreachable\n");
	}
}

static void write_block(struct function_writer *writer, size_t index)
{
	const struct gimple_block *block = &writer->values.function->blocks.items[index];
	buffer_printf(&writer->values.body, "b%" PRIu32 ":\n", block->number);
	VEC_FOREACH(statement, &block->statements) {
		if (has_code(statement, "assign"))
			expression_write_assignment(&writer->values, statement);
		else if (has_code(statement, "call"))
			write_call(writer, statement);
		else if (has_code(statement, "phi"))
			write_phi(&writer->values, statement);
	}
	feed_successors(writer, block);
	write_terminator(writer, index);
}

static void index_blocks(struct function_writer *writer)
{
	const struct gimple_function *function = writer->values.function;
	for (uint32_t i = 0; i < function->blocks.count; i++) {
		const struct gimple_block *block = &function->blocks.items[i];
		index_map_put(&writer->blocks, block->number, i);
		VEC_FOREACH(statement, &block->statements)
			if (has_code(statement, "label") && block->number != NO_INDEX)
				index_map_put(&writer->labels,
					      string_table_find(&writer->module->dump->strings,
								statement_operand(statement, 0)),
					      block->number);
	}
}

static void write_file_node(struct buffer *out, size_t node, const char *path, const char *folder)
{
	buffer_printf(out, "!%zu = !DIFile(filename: ", node);
	ir_append_quoted(out, path);
	buffer_puts(out, ", directory: ");
	ir_append_quoted(out, folder);
	buffer_puts(out, ")\n");
}

static void write_function_nodes(const struct function_writer *writer,
				 struct assembly_symbol symbol, const char *folder)
{
	struct buffer *out = writer->module->out;
	size_t first = writer->first_node;
	buffer_printf(out,
		      "!%zu = distinct !DISubprogram(file: !%zu, line: %" PRIu32
		      ", type: !%d, spFlags: DISPFlagDefinition, unit: !%d)\n",
		      first + NODE_SUBPROGRAM, symbol.file ? first + NODE_FILE : NODE_UNIT_FILE,
		      symbol.line, NODE_FUNCTION_TYPE, NODE_UNIT);
	write_file_node(out, first + NODE_FILE, symbol.file ? symbol.file : "", folder);
	buffer_printf(out, "!%zu = !DILocation(line: %" PRIu32 ", scope: !%zu)\n",
		      first + NODE_LOCATION, symbol.line, first + NODE_SUBPROGRAM);
}

static void write_definition(struct function_writer *writer, struct assembly_symbol symbol)
{
	const struct gimple_function *function = writer->values.function;
	struct buffer *out = writer->module->out;
	enum gimple_type result;
	const char *linkage = symbol.is_weak	 ? "linkonce_odr "
			      : symbol.is_global ? ""
						 : "internal ";
	buffer_printf(out, "define %s%s %s(", linkage,
		      find_result_type(function, &result) ? ir_type_name(result) : "void",
		      value_of_global(&writer->values, function->symbol).text);
	for (size_t i = 0; i < function->parameter_count; i++)
		buffer_printf(out, "%s%s %%p%zu", i > 0 ? ", " : "",
			      ir_type_name(function->variables.items[i].type), i);
	buffer_printf(out, ") !dbg !%zu {\nentry:\n%s  br %s\n%snowhere:\n  unreachable\n}\n",
		      writer->first_node + NODE_SUBPROGRAM, buffer_text(&writer->values.entry),
		      block_label(writer, function->blocks.items[0].number).text,
		      buffer_text(&writer->values.body));
}

static void write_function(struct module_writer *module, uint32_t index, const char *folder)
{
	const struct gimple_function *function = &module->dump->functions.items[index];
	struct function_writer writer = {
		.module = module,
		.values = {.function = function, .globals = &module->globals},
		.first_node = SHARED_NODE_COUNT + (size_t)index * FUNCTION_NODE_COUNT,
	};
	index_blocks(&writer);
	for (size_t i = 0; i < function->blocks.count; i++)
		write_block(&writer, i);
	struct assembly_symbol symbol = gcc_assembly_find(module->assembly, function->symbol);
	write_definition(&writer, symbol);
	write_function_nodes(&writer, symbol, folder);

	value_writer_release(&writer.values);
	index_map_release(&writer.blocks);
	index_map_release(&writer.labels);
}

/// Declares the variables, and stands in for the tables that hold the addresses of functions.
static void write_globals(const struct module_writer *module)
{
	for (uint32_t i = 0; i < module->globals.strings.count; i++) {
		AUTO(buffer_release) struct buffer name = {0};
		const char *symbol = module->globals.strings.items[i];
		ir_append_quoted(&name, symbol);
		bool is_defined = index_map_get(&module->definitions, i) != NO_INDEX;
		if (!is_defined && index_map_get(&module->declared, i) == NO_INDEX)
			buffer_printf(module->out, "@%s = external global [0 x i8]\n",
				      buffer_text(&name));
		if (is_defined && gcc_assembly_find(module->assembly, symbol).is_in_data)
			buffer_printf(module->out,
				      "@table.entry.%" PRIu32 " = weak global ptr @%s\n", i,
				      buffer_text(&name));
	}
}

static void write_heading(struct buffer *out, const char *source)
{
	buffer_puts(out, "source_filename = ");
	ir_append_quoted(out, source);
	buffer_printf(out,
		      "\ntarget triple = \"x86_64-pc-linux-gnu\"\n"
		      "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n"
		      "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n"
		      "!llvm.module.flags = !{!%d}\n"
		      "!llvm.dbg.cu = !{!%d}\n"
		      "!%d = !{i32 2, !\"Debug Info Version\", i32 3}\n"
		      "!%d = distinct !DICompileUnit(language: DW_LANG_C, file: !%d, "
		      "emissionKind: LineTablesOnly)\n"
		      "!%d = !DISubroutineType(types: !{})\n",
		      NODE_VERSION, NODE_UNIT, NODE_VERSION, NODE_UNIT, NODE_UNIT_FILE,
		      NODE_FUNCTION_TYPE);
	write_file_node(out, NODE_UNIT_FILE, source, "");
}

void gimple_ir_write(const struct gimple_dump *dump, const struct gcc_assembly *assembly,
		     const char *source, const char *folder, struct buffer *out)
{
	struct module_writer module = {.dump = dump, .assembly = assembly, .out = out};
	for (uint32_t i = 0; i < dump->functions.count; i++)
		if (dump->functions.items[i].blocks.count > 0)
			index_map_put(&module.definitions,
				      string_table_intern(&module.globals,
							  dump->functions.items[i].symbol),
				      i);

	write_heading(out, source);
	size_t defined_count = module.globals.strings.count;
	for (size_t i = 0; i < defined_count; i++)
		write_function(&module, index_map_get(&module.definitions, i), folder);
	write_globals(&module);

	string_table_release(&module.globals);
	index_map_release(&module.definitions);
	index_map_release(&module.declared);
}
