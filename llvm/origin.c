#include "origin.h"

#include <llvm-c/DebugInfo.h>

#define ORIGIN_METADATA "hotseat.origin"

enum origin_field {
	FIELD_FILE,
	FIELD_LINE,
	FIELD_SYMBOL,
	FIELD_SIZE,
	FIELD_COUNT,
};

/// For the OpenMP bodies of flang, which have no line of their own.
static uint32_t first_instruction_line(LLVMValueRef function)
{
	FOR_EACH_BLOCK(block, function)
		FOR_EACH_INSTRUCTION(instruction, block)
			if (LLVMGetDebugLocLine(instruction))
				return LLVMGetDebugLocLine(instruction);
	return 0;
}

static char *file_path(LLVMMetadataRef file)
{
	unsigned name_length = 0;
	unsigned folder_length = 0;
	const char *name = file ? LLVMDIFileGetFilename(file, &name_length) : NULL;
	if (name_length == 0)
		return string_copy("");
	const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
	if (name[0] == '/' || folder_length == 0)
		return string_copy_prefix(name, name_length);
	return string_format("%.*s/%.*s", (int)folder_length, folder, (int)name_length, name);
}

struct origin origin_from_debug_info(LLVMValueRef function)
{
	LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
	uint32_t line = subprogram ? LLVMDISubprogramGetLine(subprogram) : 0;
	return (struct origin){
		.file = file_path(subprogram ? LLVMDIScopeGetFile(subprogram) : NULL),
		.line = subprogram && !line ? first_instruction_line(function) : line,
		.symbol = string_copy(""),
	};
}

char *origin_module_source(LLVMModuleRef module)
{
	// flang gives every module the same source_filename.
	LLVMValueRef unit;
	if (LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") == 1) {
		LLVMGetNamedMetadataOperands(module, "llvm.dbg.cu", &unit);
		return file_path(LLVMDIScopeGetFile(LLVMValueAsMetadata(unit)));
	}
	size_t length;
	return string_copy(LLVMGetSourceFileName(module, &length));
}

char *origin_instruction_file(LLVMValueRef instruction)
{
	LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
	return file_path(LLVMDIScopeGetFile(LLVMDILocationGetScope(location)));
}

static LLVMMetadataRef number_node(LLVMContextRef context, uint64_t number)
{
	return LLVMValueAsMetadata(LLVMConstInt(LLVMInt64TypeInContext(context), number, false));
}

void origin_attach(LLVMValueRef function, const struct origin *origin)
{
	LLVMModuleRef module = LLVMGetGlobalParent(function);
	LLVMContextRef context = LLVMGetModuleContext(module);
	LLVMMetadataRef fields[FIELD_COUNT] = {
		[FIELD_FILE] = LLVMMDStringInContext2(context, origin->file, strlen(origin->file)),
		[FIELD_LINE] = number_node(context, origin->line),
		[FIELD_SYMBOL] =
			LLVMMDStringInContext2(context, origin->symbol, strlen(origin->symbol)),
		[FIELD_SIZE] = number_node(context, origin->size_bytes),
	};
	LLVMGlobalSetMetadata(function, metadata_kind(module, ORIGIN_METADATA),
			      LLVMMDNodeInContext2(context, fields, FIELD_COUNT));
}

static char *field_text(LLVMValueRef field)
{
	unsigned length = 0;
	const char *text = field ? LLVMGetMDString(field, &length) : NULL;
	return string_copy_prefix(text ? text : "", length);
}

static uint64_t field_number(LLVMValueRef field)
{
	return field && LLVMIsAConstantInt(field) ? LLVMConstIntGetZExtValue(field) : 0;
}

struct origin origin_read(LLVMValueRef function)
{
	LLVMModuleRef module = LLVMGetGlobalParent(function);
	unsigned kind = metadata_kind(module, ORIGIN_METADATA);
	LLVMValueRef fields[FIELD_COUNT] = {0};
	size_t count;
	LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
	for (unsigned i = 0; i < count; i++) {
		if (LLVMValueMetadataEntriesGetKind(entries, i) != kind)
			continue;
		LLVMValueRef node =
			LLVMMetadataAsValue(LLVMGetModuleContext(module),
					    LLVMValueMetadataEntriesGetMetadata(entries, i));
		if (LLVMGetMDNodeNumOperands(node) == FIELD_COUNT)
			LLVMGetMDNodeOperands(node, fields);
	}
	LLVMDisposeValueMetadataEntries(entries);
	return (struct origin){
		.file = field_text(fields[FIELD_FILE]),
		.line = (uint32_t)field_number(fields[FIELD_LINE]),
		.symbol = field_text(fields[FIELD_SYMBOL]),
		.size_bytes = field_number(fields[FIELD_SIZE]),
	};
}

void origin_release(struct origin *origin)
{
	free(origin->file);
	free(origin->symbol);
}
