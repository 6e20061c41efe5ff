#include "prepare.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

#include "base/text.h"
#include "loop_lines.h"
#include "mirror.h"

#define PREPARED_MARK "hotseat.prepared"
#define BLANKED_MARK "hotseat.blanked"
/// instcombine is left out: it turns accesses to fields into byte offsets, and is slow.
#define SIMPLIFY_PASSES "function(lower-expect,sroa,early-cse,simplifycfg)"
#define FINISH_PASSES \
	"function(lower-constant-intrinsics,sroa,early-cse,instsimplify,simplifycfg,adce)"

enum {
	/// Larger tables of plain data are blanked: nothing reads them, and they would be stored
	/// twice.
	MAX_DATA_BYTES = 1024,
	/// Putting variables in registers takes time in proportion to variables times blocks: some
	/// seconds for this many.
	MAX_PROMOTION_WORK = 100000000,
};

static const char *const unused_intrinsics[] = {"llvm.lifetime.", "llvm.assume",
						"llvm.experimental.noalias"};
static const char *const unused_metadata[] = {"tbaa", "tbaa.struct", "alias.scope", "noalias",
					      "llvm.loop"};

static struct error *verify(LLVMModuleRef module)
{
	char *message = NULL;
	struct error *err = NULL;
	if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
		err = error_new("the IR is not valid: %.*s", (int)strcspn(message, "\n"), message);
	LLVMDisposeMessage(message);
	return err;
}

/// Passes leave a function with "optnone" alone, which clang -O0 puts on all of them.
static void choose_whether_to_simplify(LLVMValueRef function)
{
	uint64_t variables = 0;
	FOR_EACH_INSTRUCTION(instruction, LLVMGetEntryBasicBlock(function))
		variables += LLVMIsAAllocaInst(instruction) != NULL;
	unsigned optnone = attribute_kind("optnone");
	LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
	if (variables * LLVMCountBasicBlocks(function) > MAX_PROMOTION_WORK)
		LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
					LLVMCreateEnumAttribute(context, optnone, 0));
	else
		LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, optnone);
}

static void remove_unused_intrinsics(LLVMModuleRef module)
{
	FOR_EACH_FUNCTION(function, module)
		for (size_t i = 0; i < ARRAY_LENGTH(unused_intrinsics); i++)
			if (text_starts_with(value_name(function), unused_intrinsics[i]))
				for (LLVMUseRef use; (use = LLVMGetFirstUse(function));)
					LLVMInstructionEraseFromParent(LLVMGetUser(use));
}

static void remove_unused_metadata(LLVMModuleRef module)
{
	unsigned kinds[ARRAY_LENGTH(unused_metadata)];
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		kinds[i] = metadata_kind(module, unused_metadata[i]);
	FOR_EACH_FUNCTION(function, module)
		FOR_EACH_BLOCK(block, function)
			FOR_EACH_INSTRUCTION(instruction, block)
				for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
					LLVMSetMetadata(instruction, kinds[i], NULL);
}

static void blank_large_data(LLVMModuleRef module)
{
	FOR_EACH_GLOBAL(global, module) {
		LLVMTypeRef type = LLVMGlobalGetValueType(global);
		if (LLVMIsDeclaration(global) || LLVMIsNull(LLVMGetInitializer(global)) ||
		    type_holds_pointers(type) ||
		    LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type) <= MAX_DATA_BYTES)
			continue;
		LLVMSetInitializer(global, LLVMConstNull(type));
		LLVMGetOrInsertNamedMetadata(module, BLANKED_MARK, strlen(BLANKED_MARK));
	}
}

bool prepare_blanked_data(LLVMModuleRef module)
{
	return LLVMGetNamedMetadata(module, BLANKED_MARK, strlen(BLANKED_MARK)) != NULL;
}

/// Drops what nothing refers to, except for the functions that the object has.
static struct error *drop_inlined(LLVMModuleRef module, const struct definitions *definitions)
{
	size_t count = definitions->list.count;
	AUTO(memory_release) LLVMLinkage *linkages = memory_new(count, sizeof(*linkages));
	for (size_t i = 0; i < count; i++) {
		const struct definition *definition = &definitions->list.items[i];
		linkages[i] = LLVMGetLinkage(definition->function);
		if (definition->compiled != NO_INDEX)
			LLVMSetLinkage(definition->function, LLVMExternalLinkage);
	}
	struct error *err = module_run_passes(module, "elim-avail-extern,globaldce");
	for (size_t i = 0; i < count; i++)
		if (definitions->list.items[i].compiled != NO_INDEX)
			LLVMSetLinkage(definitions->list.items[i].function, linkages[i]);
	return err;
}

static struct error *simplify(LLVMModuleRef module, const struct definitions *definitions,
			      struct object_code *object)
{
	struct error *err = module_run_passes(module, SIMPLIFY_PASSES);
	if (err)
		return err;
	mirror_inlining(definitions, object);
	err = object ? drop_inlined(module, definitions)
		     : module_run_passes(module, "elim-avail-extern");
	return err ? err : module_run_passes(module, FINISH_PASSES);
}

struct error *prepare_module(LLVMModuleRef module, struct object_code *object)
{
	if (LLVMGetNamedMetadata(module, PREPARED_MARK, strlen(PREPARED_MARK)))
		return NULL;

	AUTO(definitions_release)
	struct definitions definitions = definitions_collect(module, object);
	AUTO(memory_release) char *source = origin_module_source(module);
	LLVMSetSourceFileName(module, source, strlen(source));
	FOR_EACH_FUNCTION(function, module)
		loop_lines_attach(function);
	LLVMStripModuleDebugInfo(module);
	struct error *err = verify(module);
	if (err)
		return err;
	VEC_FOREACH(definition, &definitions.list) {
		origin_attach(definition->function, &definition->origin);
		choose_whether_to_simplify(definition->function);
	}
	remove_unused_intrinsics(module);

	err = simplify(module, &definitions, object);
	if (err)
		return err;
	remove_unused_intrinsics(module);
	remove_unused_metadata(module);
	if (!getenv(KEEP_DATA_VARIABLE))
		blank_large_data(module);
	LLVMGetOrInsertNamedMetadata(module, PREPARED_MARK, strlen(PREPARED_MARK));
	return NULL;
}
