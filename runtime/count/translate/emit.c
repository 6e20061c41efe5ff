#include "translate/emit.h"

#include <assert.h>

enum {
	OPCODE_GROUP_IMM8 = 0x83,
	OPCODE_CALL = 0xe8,
	OPCODE_SHORT_BRANCH = 0x70,
	GROUP_COMPARE = 7,
	RM_RIP = 5,
	SIB_ABSOLUTE = 0x25,
	/// Processors fetch code in aligned pieces of at least this size, and see a store that is
	/// within one of them either whole or not at all.
	FETCH_BYTES = 16,
};

static const uint8_t nops[][JUMP_BYTES] = {
	{0},
	{0x90},
	{0x66, 0x90},
	{0x0f, 0x1f, 0x00},
	{0x0f, 0x1f, 0x40, 0x00},
	{0x0f, 0x1f, 0x44, 0x00, 0x00},
};

static void emit_opcode(struct code *code, uint8_t opcode, enum width width, unsigned reg)
{
	uint8_t rex = (width == WIDTH_64 ? REX_W : 0) | (reg >= GUEST_R8 ? REX_R : 0);
	if (rex)
		EMIT(code, REX | rex);
	EMIT(code, opcode);
}

static void emit_absolute(struct code *code, uint8_t opcode, enum width width, unsigned reg,
			  uint32_t offset)
{
	EMIT(code, PREFIX_GS);
	emit_opcode(code, opcode, width, reg);
	EMIT(code, modrm(0, reg, RM_SIB), SIB_ABSOLUTE);
	emit_u32(code, offset);
}

static void emit_based(struct code *code, uint8_t opcode, enum width width, unsigned reg,
		       enum guest_register base, uint32_t offset)
{
	assert(base <= GUEST_RDX);
	EMIT(code, PREFIX_GS);
	emit_opcode(code, opcode, width, reg);
	EMIT(code, modrm(2, reg, base));
	emit_u32(code, offset);
}

static void emit_displacement(struct code *code, const void *target)
{
	emit_u32(code, (uint32_t)((const uint8_t *)target - (code->next + sizeof(uint32_t))));
}

void emit_gs(struct code *code, enum operation operation, enum width width, enum guest_register reg,
	     uint32_t offset)
{
	emit_absolute(code, operation, width, reg, offset);
}

void emit_gs_based(struct code *code, enum operation operation, enum width width,
		   enum guest_register reg, enum guest_register base, uint32_t offset)
{
	emit_based(code, operation, width, reg, base, offset);
}

void emit_cache_data(struct code *code, enum operation operation, enum width width,
		     enum guest_register reg, const void *data)
{
	emit_opcode(code, operation, width, reg);
	EMIT(code, modrm(0, reg, RM_RIP));
	emit_displacement(code, data);
}

void emit_gs_set(struct code *code, uint32_t offset, uint32_t value)
{
	emit_absolute(code, OPCODE_SET, WIDTH_32, 0, offset);
	emit_u32(code, value);
}

void emit_gs_based_set(struct code *code, enum width width, enum guest_register base,
		       uint32_t offset, uint32_t value)
{
	emit_based(code, OPCODE_SET, width, 0, base, offset);
	emit_u32(code, value);
}

void emit_gs_add(struct code *code, uint32_t offset, uint32_t amount)
{
	if (amount <= INT8_MAX) {
		emit_absolute(code, OPCODE_GROUP_IMM8, WIDTH_64, GROUP_ADD, offset);
		EMIT(code, (uint8_t)amount);
	} else {
		emit_absolute(code, OPCODE_GROUP_IMM32, WIDTH_64, GROUP_ADD, offset);
		emit_u32(code, amount);
	}
}

void emit_gs_add_through_rax(struct code *code, uint32_t offset, uint32_t amount)
{
	emit_gs(code, OP_LOAD, WIDTH_64, GUEST_RAX, offset);
	if (amount <= INT8_MAX) {
		EMIT(code, 0x48, 0x8d, 0x40, (uint8_t)amount); // lea rax, [rax + amount]
	} else {
		EMIT(code, 0x48, 0x8d, 0x80);
		emit_u32(code, amount);
	}
	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RAX, offset);
}

void emit_gs_test(struct code *code, uint32_t offset)
{
	emit_absolute(code, OPCODE_GROUP_IMM8, WIDTH_64, GROUP_COMPARE, offset);
	EMIT(code, 0);
}

void emit_constant(struct code *code, enum guest_register reg, uint64_t value)
{
	bool is_wide = value > UINT32_MAX;
	uint8_t rex = (is_wide ? REX_W : 0) | (reg >= GUEST_R8 ? REX_B : 0);
	if (rex)
		EMIT(code, REX | rex);
	EMIT(code, 0xb8 | (reg & 7));
	emit_u32(code, (uint32_t)value);
	if (is_wide)
		emit_u32(code, (uint32_t)(value >> 32));
}

static uint32_t spill_offset(enum guest_register reg)
{
	return reg == GUEST_RAX ? STATE_OFFSET(spilled_rax) : STATE_OFFSET(spilled_other);
}

void emit_spill(struct code *code, enum guest_register reg)
{
	emit_gs(code, OP_STORE, WIDTH_64, reg, spill_offset(reg));
}

void emit_unspill(struct code *code, enum guest_register reg)
{
	emit_gs(code, OP_LOAD, WIDTH_64, reg, spill_offset(reg));
}

void emit_save_flags(struct code *code)
{
	EMIT(code, 0x9f);	      // lahf
	EMIT(code, 0x0f, 0x90, 0xc0); // seto al
	emit_gs(code, OP_STORE, WIDTH_32, GUEST_RAX, STATE_OFFSET(saved_flags));
}

void emit_restore_flags(struct code *code)
{
	emit_gs(code, OP_LOAD, WIDTH_32, GUEST_RAX, STATE_OFFSET(saved_flags));
	EMIT(code, 0x04, INT8_MAX); // add al, 127, which overflows if al is 1
	EMIT(code, 0x9e);	    // sahf
}

uint8_t *emit_skip(struct code *code, enum condition condition)
{
	EMIT(code, OPCODE_SHORT_BRANCH | condition, 0);
	return code->next;
}

void emit_skip_end(struct code *code, uint8_t *skip)
{
	assert(code->next - skip <= INT8_MAX);
	skip[-1] = (uint8_t)(code->next - skip);
}

void emit_loop(struct code *code, enum condition condition, const uint8_t *target)
{
	uint8_t *end = emit_skip(code, condition);
	assert(target - end >= INT8_MIN);
	end[-1] = (uint8_t)(target - end);
}

/// Pads with a NOP, if an instruction that starts `ahead_bytes` from here could not be patched.
static void align_for_patch(struct code *code, size_t ahead_bytes, size_t size_bytes)
{
	size_t left = FETCH_BYTES - (uintptr_t)(code->next + ahead_bytes) % FETCH_BYTES;
	if (left < size_bytes)
		emit_bytes(code, nops[left], left);
}

void emit_call_over_jump(struct code *code)
{
	align_for_patch(code, JUMP_BYTES, JUMP_BYTES);
	EMIT(code, OPCODE_CALL);
	emit_u32(code, JUMP_BYTES);
}

uint8_t *emit_jump(struct code *code, const uint8_t *target)
{
	align_for_patch(code, 0, JUMP_BYTES);
	uint8_t *instruction = code->next;
	EMIT(code, OPCODE_JUMP);
	emit_displacement(code, target);
	return instruction;
}

uint8_t *emit_branch(struct code *code, enum condition condition, const uint8_t *target)
{
	align_for_patch(code, 0, BRANCH_BYTES);
	uint8_t *instruction = code->next;
	EMIT(code, OPCODE_ESCAPE, OPCODE_BRANCH | condition);
	emit_displacement(code, target);
	return instruction;
}

/// Replaces five bytes with one store.
static void patch_five(uint8_t *place, const uint8_t *bytes)
{
	uint8_t *last_start =
		place - (uintptr_t)place % FETCH_BYTES + FETCH_BYTES - sizeof(uint64_t);
	uint8_t *start = place < last_start ? place : last_start;
	uint64_t word;
	memcpy(&word, start, sizeof(word));
	memcpy((uint8_t *)&word + (place - start), bytes, JUMP_BYTES);
	__asm__ volatile("mov %0, (%1)" : : "r"(word), "r"(start) : "memory");
}

void patch_jump(uint8_t *instruction, const uint8_t *target)
{
	bool is_branch = instruction[0] == OPCODE_ESCAPE && instruction[1] >= OPCODE_BRANCH;
	uint8_t *opcode = instruction + is_branch;
	int32_t displacement = (int32_t)(target - (opcode + JUMP_BYTES));
	uint8_t bytes[JUMP_BYTES] = {is_branch ? *opcode : OPCODE_JUMP};
	memcpy(bytes + 1, &displacement, sizeof(displacement));
	patch_five(opcode, displacement == 0 && !is_branch ? nops[JUMP_BYTES] : bytes);
}

void patch_branch_always(uint8_t *instruction)
{
	uint8_t bytes[JUMP_BYTES] = {nops[1][0], OPCODE_JUMP};
	memcpy(bytes + 2, instruction + 2, sizeof(bytes) - 2);
	patch_five(instruction, bytes);
}
