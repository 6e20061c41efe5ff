/// Encodes the few instructions that the translator adds. `offset` is always from the base of gs.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "translate/cache.h"
#include "translate/state.h"

enum width {
	WIDTH_32,
	WIDTH_64,
};

/// Opcodes that take a register and memory.
enum operation {
	OP_ADD_TO_MEMORY = 0x01,
	OP_ADD = 0x03,
	OP_AND = 0x23,
	OP_SUBTRACT = 0x2b,
	OP_COMPARE = 0x3b,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
};

/// The low four bits of a conditional jump's opcode.
enum condition {
	IF_BELOW = 0x2,
	IF_NOT_BELOW = 0x3,
	IF_EQUAL = 0x4,
	IF_NOT_EQUAL = 0x5,
	IF_ABOVE = 0x7,
	IF_NOT_SIGN = 0x9,
};

enum {
	JUMP_BYTES = 5,
	BRANCH_BYTES = 6,
	REX = 0x40,
	REX_B = 0x01,
	REX_X = 0x02,
	REX_R = 0x04,
	REX_W = 0x08,
	GROUP_ADD = 0,
	OPCODE_BRANCH = 0x80,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_GROUP_IMM32 = 0x81,
	OPCODE_JUMP = 0xe9,
	OPCODE_SET = 0xc7,
	PREFIX_GS = 0x65,
	RM_SIB = 4,
};

static inline void emit_bytes(struct code *code, const void *bytes, size_t count)
{
	memcpy(code->next, bytes, count);
	code->next += count;
}

#define EMIT(code, ...) \
	emit_bytes(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_u32(struct code *code, uint32_t value)
{
	emit_bytes(code, &value, sizeof(value));
}

static inline uint8_t modrm(unsigned mod, unsigned reg, unsigned rm)
{
	return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static inline bool fits_signed_32(uint64_t value)
{
	return (int64_t)value == (int32_t)value;
}

/// operation reg, gs:[offset]
void emit_gs(struct code *code, enum operation operation, enum width width, enum guest_register reg,
	     uint32_t offset);
/// operation reg, gs:[base + offset], where `base` is rax, rcx or rdx.
void emit_gs_based(struct code *code, enum operation operation, enum width width,
		   enum guest_register reg, enum guest_register base, uint32_t offset);
/// operation reg, [rip + ...], for data from cache_allocate().
void emit_cache_data(struct code *code, enum operation operation, enum width width,
		     enum guest_register reg, const void *data);
/// mov dword gs:[offset], value
void emit_gs_set(struct code *code, uint32_t offset, uint32_t value);
/// mov gs:[base + offset], value
void emit_gs_based_set(struct code *code, enum width width, enum guest_register base,
		       uint32_t offset, uint32_t value);
/// add qword gs:[offset], amount. It changes the flags.
void emit_gs_add(struct code *code, uint32_t offset, uint32_t amount);
/// The same by way of rax, which leaves the flags alone.
void emit_gs_add_through_rax(struct code *code, uint32_t offset, uint32_t amount);
/// cmp qword gs:[offset], 0
void emit_gs_test(struct code *code, uint32_t offset);
/// mov reg, value
void emit_constant(struct code *code, enum guest_register reg, uint64_t value);

/// Borrow rax, and at most one other register.
void emit_spill(struct code *code, enum guest_register reg);
void emit_unspill(struct code *code, enum guest_register reg);
/// Both overwrite rax.
void emit_save_flags(struct code *code);
void emit_restore_flags(struct code *code);

/// Starts a conditional jump over less than 128 bytes, which end at emit_skip_end().
uint8_t *emit_skip(struct code *code, enum condition condition);
void emit_skip_end(struct code *code, uint8_t *skip);
/// Jumps back by less than 128 bytes.
void emit_loop(struct code *code, enum condition condition, const uint8_t *target);

/// These return the instruction, which patch_jump() can redirect while other threads run it.
uint8_t *emit_jump(struct code *code, const uint8_t *target);
uint8_t *emit_branch(struct code *code, enum condition condition, const uint8_t *target);
void patch_jump(uint8_t *instruction, const uint8_t *target);
/// Makes a branch from emit_branch() jump always. It cannot be patched again.
void patch_branch_always(uint8_t *instruction);
/// Emits a `call` that returns to the emit_jump() which must follow, and goes to what is after it.
void emit_call_over_jump(struct code *code);
