#include "capture/source_ir.h"

#include "base/file.h"
#include "base/process.h"
#include "capture/journal.h"
#include "ir/llvm_tool.h"
#include "ir/record.h"
#include "symbols/function_table.h"

enum {
	PREPARE_CPU_LIMIT_S = 300
};

void source_ir_release(struct source_ir *ir)
{
	free(ir->source);
	free(ir->input);
	buffer_release(&ir->packed_bitcode);
	free(ir->problem);
}

void source_ir_fail(struct source_ir *ir, struct error *err)
{
	free(TAKE(ir->input));
	free(ir->problem);
	ir->problem = err->hint ? string_format("%s (%s)", err->message, err->hint)
				: string_copy(err->message);
	error_free(err);
}

static struct error *prepare(const char *input, const char *object, const char *output)
{
	AUTO(memory_release) char *helper = NULL;
	struct error *err = llvm_helper_find(&helper);
	if (err)
		return err;
	AUTO(string_list_release) string_list command = {0};
	string_list_add_all(&command, (char *[]){helper, "prepare", NULL});
	if (object)
		string_list_add_all(&command, (char *[]){"--object", (char *)object, NULL});
	string_list_add_all(&command, (char *[]){(char *)input, (char *)output, NULL});

	AUTO(process_output_release) struct process_output result = {0};
	err = process_capture(&(struct process_options){.argv = command.items,
							.cpu_limit_s = PREPARE_CPU_LIMIT_S},
			      &result);
	if (err || result.status == 0)
		return err;
	const char *cause = buffer_text(&result.standard_error);
	return error_new("cannot prepare the IR (status %d): %.*s", result.status,
			 (int)strcspn(cause, "\n"), cause);
}

void source_ir_prepare(struct source_ir *ir, const char *object, const char *scratch)
{
	if (!ir->input)
		return;
	AUTO(memory_release) char *prepared = string_format("%s/prepared.bc", scratch);
	AUTO(buffer_release) struct buffer bitcode = {0};
	struct error *err = prepare(ir->input, object, prepared);
	if (!err)
		err = file_read(prepared, &bitcode);
	if (!err)
		err = ir_bitcode_pack(cursor_over(bitcode.bytes, bitcode.size),
				      &ir->packed_bitcode);
	if (err)
		source_ir_fail(ir, err);
}

static const char *file_symbol_name(const struct elf_file *object)
{
	Elf *elf = elf_file_handle(object);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
				return elf_strptr(elf, header.sh_link, symbol.st_name);
	}
	return NULL;
}

void source_ir_write(const struct source_ir *ir, const char *compiler, const char *object,
		     struct buffer *out)
{
	AUTO(elf_file_release) struct elf_file *opened = NULL;
	if (object)
		error_free(elf_file_open(object, &opened));
	// A linked file has the functions of other sources too.
	const struct elf_file *file =
		opened && elf_file_header(opened)->e_type == ET_REL ? opened : NULL;
	const char *unit = file ? file_symbol_name(file) : NULL;
	struct ir_record record = {
		.source = ir->source,
		.unit = unit ? unit : path_base_name(ir->source),
		.compiler = compiler,
		.problem = ir->problem,
		.packed_bitcode = cursor_over(ir->packed_bitcode.bytes, ir->packed_bitcode.size)};
	AUTO(function_table_release)
	struct function_table *table = file ? function_table_new(file) : NULL;
	for (size_t i = 0; table && i < table->functions.count; i++) {
		const struct binary_function *function = &table->functions.items[i];
		VEC_PUSH(&record.functions,
			 (struct ir_function){function->symbol, function->size_bytes,
					      function->unit[0] != '\0'});
	}
	ir_record_write(&record, out);
	vec_release(&record.functions);
}

void source_ir_report(const struct source_ir *ir)
{
	journal_report(source_ir_exists(ir) ? JOURNAL_SOURCE_WITH_IR : JOURNAL_SOURCE_WITHOUT_IR,
		       ir->source, ir->problem);
}
