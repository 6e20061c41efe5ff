/// An edge is counted in the block that it leads to, where a phi picks the counter by predecessor.
/// This needs no edge to be split, which those of computed gotos and exceptions cannot be.
#include "edge_counters.h"

#include "base/index_map.h"

#define COUNTERS_FUNCTION "hotseat_counters"

struct counting {
	LLVMBuilderRef builder;
	LLVMTypeRef count_type;
	/// The calling thread's array.
	LLVMValueRef counters;
	uint64_t first_edge_counter;
	const struct flow_shape *shape;
	struct index_map block_indices;
};

static uint32_t block_index(const struct counting *counting, LLVMBasicBlockRef block)
{
	return index_map_get(&counting->block_indices, pointer_key(block));
}

static void read_shape(struct counting *counting, LLVMValueRef function, struct flow_shape *out)
{
	FOR_EACH_BLOCK(block, function)
		index_map_put(&counting->block_indices, pointer_key(block), out->block_count++);
	FOR_EACH_BLOCK(block, function) {
		LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
		for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
			LLVMBasicBlockRef next = LLVMGetSuccessor(terminator, i);
			VEC_PUSH(&out->edges, (struct flow_edge){block_index(counting, block),
								 block_index(counting, next)});
		}
	}
	flow_shape_settle(out);
}

static void build_increment(const struct counting *counting, LLVMValueRef index)
{
	LLVMBuilderRef builder = counting->builder;
	LLVMTypeRef type = counting->count_type;
	LLVMValueRef counter = LLVMBuildGEP2(builder, type, counting->counters, &index, 1, "");
	LLVMValueRef count = LLVMBuildLoad2(builder, type, counter, "");
	LLVMBuildStore(builder, LLVMBuildAdd(builder, count, LLVMConstInt(type, 1, false), ""),
		       counter);
}

static void count_calls(struct counting *counting, LLVMValueRef function, uint64_t counter)
{
	LLVMModuleRef module = LLVMGetGlobalParent(function);
	LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0);
	LLVMTypeRef type = LLVMFunctionType(pointer, NULL, 0, false);
	LLVMValueRef getter = LLVMGetNamedFunction(module, COUNTERS_FUNCTION);
	if (!getter)
		getter = LLVMAddFunction(module, COUNTERS_FUNCTION, type);

	LLVMPositionBuilderBefore(counting->builder,
				  LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
	counting->counters = LLVMBuildCall2(counting->builder, type, getter, NULL, 0, "");
	build_increment(counting, LLVMConstInt(counting->count_type, counter, false));
}

static LLVMValueRef edge_counter(const struct counting *counting, LLVMBasicBlockRef from,
				 LLVMBasicBlockRef to)
{
	struct flow_edge edge = {block_index(counting, from), block_index(counting, to)};
	return LLVMConstInt(counting->count_type,
			    counting->first_edge_counter + flow_shape_find(counting->shape, edge),
			    false);
}

/// Returns the index of the counter of the edge by which the block was entered.
static LLVMValueRef build_choice(const struct counting *counting, LLVMBasicBlockRef block)
{
	// A phi lists a predecessor once for each of its ways to the block.
	AUTO(vec_release) VEC(LLVMBasicBlockRef) sources = {0};
	FOR_EACH_USE(use, LLVMBasicBlockAsValue(block))
		if (LLVMIsAInstruction(LLVMGetUser(use)))
			VEC_PUSH(&sources, LLVMGetInstructionParent(LLVMGetUser(use)));
	if (sources.count <= 1)
		return sources.count == 1 ? edge_counter(counting, sources.items[0], block) : NULL;

	LLVMPositionBuilderBefore(counting->builder, LLVMGetFirstInstruction(block));
	LLVMValueRef choice = LLVMBuildPhi(counting->builder, counting->count_type, "");
	VEC_FOREACH(source, &sources) {
		LLVMValueRef counter = edge_counter(counting, *source, block);
		LLVMAddIncoming(choice, &counter, source, 1);
	}
	return choice;
}

static void count_edges_into(const struct counting *counting, LLVMBasicBlockRef block)
{
	LLVMValueRef counter = build_choice(counting, block);
	if (!counter)
		return;
	LLVMValueRef body = LLVMGetFirstInstruction(block);
	while (LLVMIsAPHINode(body) || LLVMIsALandingPadInst(body))
		body = LLVMGetNextInstruction(body);
	LLVMPositionBuilderBefore(counting->builder, body);
	build_increment(counting, counter);
}

void edge_counters_add(LLVMValueRef function, uint64_t first_counter, struct flow_shape *out)
{
	LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
	struct counting counting = {
		.builder = LLVMCreateBuilderInContext(context),
		.count_type = LLVMInt64TypeInContext(context),
		.first_edge_counter = first_counter + 1,
		.shape = out,
	};
	read_shape(&counting, function, out);
	count_calls(&counting, function, first_counter);
	FOR_EACH_BLOCK(block, function)
		count_edges_into(&counting, block);
	index_map_release(&counting.block_indices);
	LLVMDisposeBuilder(counting.builder);
}
