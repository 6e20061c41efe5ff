#include "module.h"

#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "wire/ir_summary.h"

static bool is_bitcode(struct cursor bytes)
{
	return bytes.size >= 4 && memcmp(bytes.bytes, "BC\xc0\xde", 4) == 0;
}

static struct error *parse_error(struct cursor bytes, const char *message)
{
	const char *cause = strstr(message, "error: ");
	cause = cause ? cause + strlen("error: ") : message;
	int length = (int)strcspn(cause, "\n");
	if (is_bitcode(bytes))
		return error_new("the bitcode is damaged, or newer than LLVM 19: %.*s", length,
				 cause);
	// The message starts with "NAME:LINE:COLUMN".
	const char *colon = strchr(message, ':');
	unsigned long line = colon ? strtoul(colon + 1, NULL, 10) : 0;
	return error_new("not IR that LLVM 19 reads: line %lu: %.*s", line, length, cause);
}

struct error *module_parse(struct cursor bytes, LLVMModuleRef *out)
{
	if (bytes.size == 0)
		return error_new("the file is empty");

	LLVMContextRef context = LLVMContextCreate();
	// Textual IR needs the names of its values.
	LLVMContextSetDiscardValueNames(context, is_bitcode(bytes));
	LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
		(const char *)bytes.bytes, bytes.size, IR_UNKNOWN_SOURCE);
	char *message = NULL;
	LLVMModuleRef module;
	if (LLVMParseIRInContext(context, copy, &module, &message)) {
		struct error *err = parse_error(bytes, message);
		LLVMDisposeMessage(message);
		LLVMContextDispose(context);
		return err;
	}
	*out = module;
	return NULL;
}

void module_release(LLVMModuleRef *module)
{
	if (*module)
		LLVMContextDispose(LLVMGetModuleContext(*module));
}

struct error *module_run_passes(LLVMModuleRef module, const char *passes)
{
	LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
	LLVMErrorRef failure = LLVMRunPasses(module, passes, NULL, options);
	LLVMDisposePassBuilderOptions(options);
	if (!failure)
		return NULL;
	char *message = LLVMGetErrorMessage(failure);
	struct error *err = error_new("cannot simplify the IR: %s", message);
	LLVMDisposeErrorMessage(message);
	return err;
}

const char *value_name(LLVMValueRef value)
{
	size_t length;
	const char *name = LLVMGetValueName2(value, &length);
	if (length == 0)
		return "";
	// A leading \1 marks a name given with asm("...").
	return name[0] == '\1' ? name + 1 : name;
}

LLVMValueRef value_as_function(LLVMValueRef value)
{
	while (LLVMIsAGlobalAlias(value))
		value = LLVMAliasGetAliasee(value);
	return LLVMIsAFunction(value);
}

bool value_is_call(LLVMValueRef value)
{
	return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}

bool value_is_internal(LLVMValueRef global)
{
	LLVMLinkage linkage = LLVMGetLinkage(global);
	return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

bool type_holds_pointers(LLVMTypeRef type)
{
	LLVMTypeKind kind = LLVMGetTypeKind(type);
	if (kind == LLVMArrayTypeKind)
		return type_holds_pointers(LLVMGetElementType(type));
	for (unsigned i = 0; kind == LLVMStructTypeKind && i < LLVMCountStructElementTypes(type);
	     i++)
		if (type_holds_pointers(LLVMStructGetTypeAtIndex(type, i)))
			return true;
	return kind == LLVMPointerTypeKind;
}

LLVMValueRef value_without_casts(LLVMValueRef value)
{
	while (LLVMIsACastInst(value) || LLVMIsAFreezeInst(value))
		value = LLVMGetOperand(value, 0);
	return value;
}

bool value_small_constant(LLVMValueRef value, int64_t *out)
{
	if (!LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
		return false;
	*out = LLVMConstIntGetSExtValue(value);
	return true;
}

unsigned attribute_kind(const char *name)
{
	return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

unsigned metadata_kind(LLVMModuleRef module, const char *name)
{
	return LLVMGetMDKindIDInContext(LLVMGetModuleContext(module), name, strlen(name));
}
