#include "mirror.h"

#include "inline_call.h"

enum {
	/// How many instructions inlining may add to one function: this many, and more for each
	/// byte of its machine code.
	FUNCTION_GROWTH = 20000,
	FUNCTION_GROWTH_PER_BYTE = 4,
	/// The same for the module, which may also grow by a multiple of its own size.
	MODULE_GROWTH = 200000,
	MODULE_GROWTH_FACTOR = 20,
	/// How often a call that inlining brought in is itself inlined.
	MAX_DEPTH = 8,
	/// A callee much larger than its caller cannot be inside it: the call was dead code.
	MAX_CALLEE_RATIO = 3,
	CALLEE_SLACK_BYTES = 128,
	/// The most instructions of a function that every optimising compiler inlines.
	WRAPPER_SIZE = 30,
};

enum visit_state {
	UNSEEN,
	IN_PROGRESS,
	FINISHED,
};

struct pending_call {
	LLVMValueRef call;
	unsigned depth;
};

struct mirror {
	const struct definitions *definitions;
	const struct object_code *object;
	/// For each definition.
	enum visit_state *states;
	size_t *sizes;
	size_t module_budget;

	/// The calls of the function at hand, and the depth of those that are being added.
	VEC(struct pending_call) pending;
	unsigned depth;
};

static size_t instruction_count(LLVMValueRef function)
{
	size_t count = 0;
	FOR_EACH_BLOCK(block, function)
		FOR_EACH_INSTRUCTION(instruction, block)
			count++;
	return count;
}

static uint32_t callee_of(const struct mirror *mirror, LLVMValueRef call)
{
	return definitions_find(mirror->definitions, value_as_function(LLVMGetCalledValue(call)));
}

static void add_pending(LLVMValueRef call, void *context)
{
	struct mirror *mirror = context;
	if (mirror->depth <= MAX_DEPTH && callee_of(mirror, call) != NO_INDEX)
		VEC_PUSH(&mirror->pending, (struct pending_call){call, mirror->depth});
}

static void collect_calls(struct mirror *mirror, LLVMValueRef function)
{
	mirror->pending.count = 0;
	mirror->depth = 0;
	FOR_EACH_BLOCK(block, function)
		FOR_EACH_INSTRUCTION(instruction, block)
			if (value_is_call(instruction))
				add_pending(instruction, mirror);
}

/// A caller that is not in the object leaves the doubtful calls to the functions that it ends up
/// in.
static bool was_inlined(const struct object_code *object, const struct definition *caller,
			const struct definition *callee)
{
	bool caller_exists = caller->compiled != NO_INDEX;
	if (callee->compiled != NO_INDEX)
		return caller_exists &&
		       !object_code_refers_to(object, caller->compiled, callee->compiled) &&
		       callee->origin.size_bytes <=
			       MAX_CALLEE_RATIO * caller->origin.size_bytes + CALLEE_SLACK_BYTES;

	// The body of an extern template or of a C99 inline function is compiled elsewhere.
	const char *symbol = value_name(callee->function);
	if (LLVMGetLinkage(callee->function) != LLVMAvailableExternallyLinkage ||
	    !object_code_imports(object, symbol))
		return true;
	return caller_exists && !object_code_refers_to_external(object, caller->compiled, symbol);
}

static bool should_inline(const struct mirror *mirror, const struct definition *caller,
			  uint32_t callee_index)
{
	const struct definition *callee = &mirror->definitions->list.items[callee_index];
	if (mirror->object)
		return was_inlined(mirror->object, caller, callee);
	return mirror->sizes[callee_index] <= WRAPPER_SIZE &&
	       strstr(callee->origin.file, "/include/c++/");
}

static void inline_into(struct mirror *mirror, uint32_t index)
{
	const struct definition *caller = &mirror->definitions->list.items[index];
	size_t budget = FUNCTION_GROWTH + FUNCTION_GROWTH_PER_BYTE * caller->origin.size_bytes;
	collect_calls(mirror, caller->function);
	// Last call first: inlining moves the rest of the block, which is then short.
	while (mirror->pending.count > 0) {
		struct pending_call pending = mirror->pending.items[--mirror->pending.count];
		uint32_t callee_index = callee_of(mirror, pending.call);
		const struct definition *callee = &mirror->definitions->list.items[callee_index];
		size_t size = mirror->sizes[callee_index];
		if (mirror->states[callee_index] != FINISHED || size > budget ||
		    size > mirror->module_budget || !should_inline(mirror, caller, callee_index))
			continue;

		// The callee is a call's last operand. It may have been an alias.
		LLVMSetOperand(pending.call, LLVMGetNumOperands(pending.call) - 1,
			       callee->function);
		mirror->depth = pending.depth + 1;
		if (inline_call(pending.call, add_pending, mirror)) {
			budget -= size;
			mirror->module_budget -= size;
		}
	}
	mirror->sizes[index] = instruction_count(caller->function);
}

/// Finishes callees before their callers.
static void visit_from(struct mirror *mirror, uint32_t root)
{
	struct step {
		uint32_t index;
		bool callees_done;
	};
	AUTO(vec_release) VEC(struct step) stack = {0};
	VEC_PUSH(&stack, (struct step){root, false});
	while (stack.count > 0) {
		struct step step = stack.items[--stack.count];
		if (step.callees_done) {
			inline_into(mirror, step.index);
			mirror->states[step.index] = FINISHED;
		} else if (mirror->states[step.index] == UNSEEN) {
			mirror->states[step.index] = IN_PROGRESS;
			VEC_PUSH(&stack, (struct step){step.index, true});
			collect_calls(mirror, mirror->definitions->list.items[step.index].function);
			VEC_FOREACH(pending, &mirror->pending)
				VEC_PUSH(&stack,
					 (struct step){callee_of(mirror, pending->call), false});
		}
	}
}

static void scan_counterparts(const struct definitions *definitions, struct object_code *object)
{
	AUTO(memory_release)
	bool *wanted = memory_new(object->table->functions.count, sizeof(*wanted));
	VEC_FOREACH(definition, &definitions->list)
		if (definition->compiled != NO_INDEX)
			wanted[definition->compiled] = true;
	object_code_scan(object, wanted);
}

void mirror_inlining(const struct definitions *definitions, struct object_code *object)
{
	if (object)
		scan_counterparts(definitions, object);
	size_t count = definitions->list.count;
	struct mirror mirror = {
		.definitions = definitions,
		.object = object,
		.states = memory_new(count, sizeof(*mirror.states)),
		.sizes = memory_new(count, sizeof(*mirror.sizes)),
		.module_budget = MODULE_GROWTH,
	};
	VEC_FOREACH(definition, &definitions->list)
		mirror.module_budget +=
			MODULE_GROWTH_FACTOR * instruction_count(definition->function);
	for (uint32_t i = 0; i < count; i++)
		if (!object || definitions->list.items[i].compiled != NO_INDEX)
			visit_from(&mirror, i);
	free(mirror.states);
	free(mirror.sizes);
	vec_release(&mirror.pending);
}
