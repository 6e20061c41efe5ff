#include "instrument.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/TargetMachine.h>

#include "base/file.h"
#include "edge_counters.h"
#include "ir/record.h"
#include "origin.h"
#include "prepare.h"

struct instrumenter {
	const struct function_table *table;
	uint64_t counter_count;
	/// The text of functions.tsv.
	struct buffer rows;
};

/// GCC gives a source its own specialised copy of some inline functions, which a prediction treats
/// as a function apart.
static bool is_private_copy(const struct function_table *table, LLVMValueRef function,
			    const char *symbol, const char *file)
{
	if (LLVMGetLinkage(function) != LLVMLinkOnceODRLinkage)
		return false;
	for (uint32_t index = function_table_find(table, symbol); index != NO_INDEX;
	     index = table->functions.items[index].next_namesake)
		if (strcmp(path_base_name(table->functions.items[index].unit), file) == 0)
			return true;
	return false;
}

static void instrument_function(struct instrumenter *instrumenter, LLVMValueRef function,
				const char *file)
{
	AUTO(origin_release) struct origin origin = origin_read(function);
	if (is_private_copy(instrumenter->table, function, origin.symbol, file)) {
		LLVMSetComdat(function, NULL);
		LLVMSetLinkage(function, LLVMInternalLinkage);
	}
	AUTO(flow_shape_release) struct flow_shape shape = {0};
	edge_counters_add(function, instrumenter->counter_count, &shape);
	size_t counter_count = 1 + shape.edges.count;
	instrumenter->counter_count += counter_count;
	buffer_printf(&instrumenter->rows, "%s\t%s\t%08x\t%s\t%zu\n", value_name(function),
		      value_is_internal(function) ? file : "", flow_shape_hash(&shape),
		      origin.symbol, counter_count);
}

static struct error *take_message(char *message)
{
	struct error *err = error_new("cannot generate code: %s", message);
	LLVMDisposeMessage(message);
	return err;
}

static struct error *write_object(LLVMModuleRef module, const char *path)
{
	const char *triple = LLVMGetTarget(module);
	LLVMTargetRef target;
	char *message;
	if (LLVMGetTargetFromTriple(triple, &target, &message))
		return take_message(message);
	// Without register allocation across blocks, a run loses more time than is saved here.
	LLVMTargetMachineRef machine =
		LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelLess,
					LLVMRelocStatic, LLVMCodeModelDefault);
	bool failed = LLVMTargetMachineEmitToFile(machine, module, path, LLVMObjectFile, &message);
	LLVMDisposeTargetMachine(machine);
	return failed ? take_message(message) : NULL;
}

static struct error *instrument_record(struct instrumenter *instrumenter,
				       const struct ir_record *record, const char *object_path)
{
	AUTO(buffer_release) struct buffer bitcode = {0};
	AUTO(module_release) LLVMModuleRef module = NULL;
	struct error *err = ir_record_bitcode(record, &bitcode);
	if (!err)
		err = module_parse(cursor_over(bitcode.bytes, bitcode.size), &module);
	if (err)
		return err;
	if (prepare_blanked_data(module))
		return error_new(
			"its IR lacks its large tables; build it again with " KEEP_DATA_VARIABLE
			" set");

	FOR_EACH_FUNCTION(function, module)
		if (!LLVMIsDeclaration(function))
			instrument_function(instrumenter, function, path_base_name(record->source));
	return write_object(module, object_path);
}

static struct error *instrument_records(struct instrumenter *instrumenter,
					const struct ir_records *records, const char *folder)
{
	for (size_t i = 0; i < records->list.count; i++) {
		const struct ir_record *record = &records->list.items[i];
		if (!ir_record_has_bitcode(record) || *record->problem) {
			buffer_printf(&instrumenter->rows, "#%s\n", path_base_name(record->source));
			continue;
		}
		AUTO(memory_release) char *object_path = string_format("%s/%zu.o", folder, i);
		struct error *err = instrument_record(instrumenter, record, object_path);
		if (err)
			return error_wrap(err, "%s", record->source);
	}
	return NULL;
}

struct error *instrument_program(const char *program, const char *folder)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open(program, &file);
	if (err)
		return err;
	struct cursor section;
	if (!elf_file_section(file, IR_SECTION_NAME, &section))
		return error_new("%s has no IR; build it with `hotseat build`", program);
	AUTO(ir_records_release) struct ir_records records = {0};
	ir_records_read(section, &records);
	if (records.damaged_count > 0 || records.too_new_count > 0)
		return error_new("some of the IR in %s cannot be read; build it again", program);

	LLVMInitializeNativeTarget();
	LLVMInitializeNativeAsmPrinter();
	LLVMInitializeNativeAsmParser();
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	struct instrumenter instrumenter = {.table = table};
	err = instrument_records(&instrumenter, &records, folder);
	AUTO(memory_release) char *path = string_format("%s/functions.tsv", folder);
	if (!err)
		err = file_replace(path, instrumenter.rows.bytes, instrumenter.rows.size);
	buffer_release(&instrumenter.rows);
	return err;
}
