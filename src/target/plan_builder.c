#include "target/plan_builder.h"

enum {
	THUNK_ALIGNMENT = 16
};

static const uint8_t int3[] = {0xcc};
static const uint8_t push_immediate[] = {0x68};
static const uint8_t push_rip_relative[] = {0xff, 0x35};
static const uint8_t jump_rip_relative[] = {0xff, 0x25};
static const uint8_t jump_near[] = {0xe9};
static const uint8_t jump_conditional_near[] = {0x0f, 0x80};

void plan_builder_reach(struct plan_builder *builder, uint64_t elf_vaddr)
{
	if (builder->reach_end == 0 || elf_vaddr < builder->reach_start)
		builder->reach_start = elf_vaddr;
	if (elf_vaddr >= builder->reach_end)
		builder->reach_end = elf_vaddr + 1;
}

static void add_fixup(struct plan_builder *builder, enum fixup_kind kind, size_t offset,
		      uint64_t target)
{
	VEC_PUSH(&builder->fixups,
		 (struct plan_fixup){.kind = kind, .offset = (uint32_t)offset, .target = target});
	if (kind == FIXUP_RELATIVE)
		plan_builder_reach(builder, target);
}

/// Appends a 64-bit address, and returns its offset in the code.
static size_t emit_literal(struct plan_builder *builder, enum fixup_kind kind, uint64_t target)
{
	size_t offset = builder->code.size;
	add_fixup(builder, kind, offset, target);
	buffer_u64(&builder->code, 0);
	return offset;
}

/// Appends a two-byte opcode whose operand is the literal at `offset`.
static void emit_on_literal(struct plan_builder *builder, const uint8_t opcode[2], size_t offset)
{
	buffer_append(&builder->code, opcode, 2);
	buffer_u32(&builder->code, (uint32_t)(offset - (builder->code.size + sizeof(uint32_t))));
}

static void emit_branch(struct plan_builder *builder, const uint8_t *opcode, size_t opcode_length,
			uint64_t target)
{
	buffer_append(&builder->code, opcode, opcode_length);
	add_fixup(builder, FIXUP_RELATIVE, builder->code.size, target);
	buffer_u32(&builder->code, 0);
}

static void emit_jump(struct plan_builder *builder, uint64_t target)
{
	emit_branch(builder, jump_near, sizeof(jump_near), target);
}

static void emit_conditional_jump(struct plan_builder *builder, const struct instruction *jump)
{
	const uint8_t opcode[] = {jump_conditional_near[0],
				  jump_conditional_near[1] | jump->condition};
	emit_branch(builder, opcode, sizeof(opcode), jump->target);
}

/// Pushes the original return address and jumps. The callee then returns straight to the function,
/// where the unwinder knows its way.
static void emit_call(struct plan_builder *builder, const struct instruction *call)
{
	size_t push_bytes = sizeof(push_rip_relative) + sizeof(uint32_t);
	emit_on_literal(builder, push_rip_relative, builder->code.size + push_bytes + PATCH_BYTES);
	emit_jump(builder, call->target);
	emit_literal(builder, FIXUP_ABSOLUTE, instruction_end(call));
}

static void emit_copy(struct plan_builder *builder, const struct instruction *instruction)
{
	if (instruction->displacement_offset) {
		// A displacement counts from the end of the instruction, not of the field.
		size_t bytes_after_field =
			instruction->length - instruction->displacement_offset - sizeof(uint32_t);
		add_fixup(builder, FIXUP_RELATIVE,
			  builder->code.size + instruction->displacement_offset,
			  instruction->target - bytes_after_field);
	}
	buffer_append(&builder->code, instruction->bytes, instruction->length);
}

void plan_builder_displace(struct plan_builder *builder, const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_JUMP)
		emit_jump(builder, instruction->target);
	else if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
		emit_conditional_jump(builder, instruction);
	else if (instruction->kind == INSTRUCTION_CALL)
		emit_call(builder, instruction);
	else
		emit_copy(builder, instruction);
}

static void emit_displaced(struct plan_builder *builder, const struct prologue *prologue)
{
	for (size_t i = 0; i < prologue->instruction_count; i++)
		plan_builder_displace(builder, &prologue->instructions[i]);
	emit_jump(builder, prologue->resume_elf_vaddr);
}

/// Returns the offset of a literal that says where the function goes on after the hook.
static size_t emit_continuation(struct plan_builder *builder, const struct prologue *prologue)
{
	if (prologue_is_patch_point(prologue))
		return emit_literal(builder, FIXUP_ABSOLUTE, prologue->resume_elf_vaddr);
	size_t displaced_offset = builder->code.size;
	emit_displaced(builder, prologue);
	return emit_literal(builder, FIXUP_OWN_CODE, displaced_offset);
}

void plan_builder_add(struct plan_builder *builder, const struct prologue *prologue,
		      uint32_t hook_code)
{
	if (builder->code.size == PLAN_HOOK_OFFSET)
		buffer_u64(&builder->code, 0);
	size_t continuation = emit_continuation(builder, prologue);
	while (builder->code.size % THUNK_ALIGNMENT != 0)
		buffer_append(&builder->code, int3, sizeof(int3));

	struct plan_patch patch = {
		.elf_vaddr = prologue->elf_vaddr,
		.thunk_offset = (uint32_t)builder->code.size,
		.starts_segment = prologue->segment_elf_vaddr != builder->segment_elf_vaddr,
	};
	builder->segment_elf_vaddr = prologue->segment_elf_vaddr;
	memcpy(patch.original, prologue->original, PATCH_BYTES);
	VEC_PUSH(&builder->patches, patch);
	plan_builder_reach(builder, prologue->elf_vaddr);
	plan_builder_reach(builder, prologue->resume_elf_vaddr);

	buffer_append(&builder->code, push_immediate, sizeof(push_immediate));
	buffer_u32(&builder->code, hook_code);
	emit_on_literal(builder, push_rip_relative, continuation);
	emit_on_literal(builder, jump_rip_relative, PLAN_HOOK_OFFSET);
}

size_t plan_builder_size(const struct plan_builder *builder)
{
	return sizeof(struct patch_plan) + builder->patches.count * sizeof(struct plan_patch) +
	       builder->fixups.count * sizeof(struct plan_fixup) + builder->code.size;
}

void plan_builder_write(const struct plan_builder *builder, struct patch_plan *out)
{
	*out = (struct patch_plan){
		.patch_count = (uint32_t)builder->patches.count,
		.fixup_count = (uint32_t)builder->fixups.count,
		.code_bytes = (uint32_t)builder->code.size,
	};
	memcpy(plan_patches(out), builder->patches.items,
	       builder->patches.count * sizeof(struct plan_patch));
	memcpy(plan_fixups(out), builder->fixups.items,
	       builder->fixups.count * sizeof(struct plan_fixup));
	memcpy(plan_code(out), builder->code.bytes, builder->code.size);
}

void plan_builder_release(struct plan_builder *builder)
{
	vec_release(&builder->patches);
	vec_release(&builder->fixups);
	buffer_release(&builder->code);
}
