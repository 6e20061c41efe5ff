/// How to get a caller's registers at one address. Every source of rules gives them in this form,
/// which is DWARF's: the canonical frame address (CFA) is the caller's rsp, and the other rules are
/// relative to it.
#pragma once

#include "base/cursor.h"
#include "symbols/unwinder.h"

enum {
	UNWIND_R12 = UNWIND_R8 + 4,
	UNWIND_R13,
	UNWIND_R14,
	/// The registers that the ABI has a function preserve, besides rsp.
	CALLEE_SAVED_MASK = 1 << UNWIND_RBX | 1 << UNWIND_RBP | 1 << UNWIND_R12 | 1 << UNWIND_R13 |
			    1 << UNWIND_R14 | 1 << UNWIND_R15,
	WORD_BYTES = 8,
};

enum rule_kind {
	/// What the ABI says: preserved, or else lost.
	RULE_DEFAULT,
	RULE_UNDEFINED,
	/// The value of `base` plus `offset`.
	RULE_REGISTER,
	/// Saved at the CFA plus `offset`.
	RULE_AT_OFFSET,
	/// The CFA plus `offset`.
	RULE_IS_OFFSET,
	/// Saved at the address that `expression` gives.
	RULE_AT_EXPRESSION,
	RULE_IS_EXPRESSION,
};

struct register_rule {
	/// An enum rule_kind.
	uint8_t kind;
	uint8_t base;
	uint32_t expression_bytes;
	union {
		int64_t offset;
		const uint8_t *expression;
	};
};

enum frame_trait {
	/// The caller made no call but was interrupted: its address is of the next instruction to
	/// run.
	FRAME_INTERRUPTS = 1 << 0,
	/// Nothing called this code: its first address was planted on the stack, to be returned to.
	FRAME_PLANTED = 1 << 1,
	/// Registers were saved below rsp, where a slot otherwise means that they have been popped.
	FRAME_USES_RED_ZONE = 1 << 2,
	/// The rules come from reading the code, so the return address has to follow a call.
	FRAME_DERIVED = 1 << 3,
	/// The rules hold only if rbp points just below the return address.
	FRAME_NEEDS_FRAME_POINTER = 1 << 4,
	/// Just after the system call clone: if rax is 0, this is the child, which has no caller.
	FRAME_AFTER_CLONE = 1 << 5,
	/// The caller may be on another stack. If that is not at hand, this frame is the root of
	/// its own.
	FRAME_MAY_SWITCH_STACKS = 1 << 6,
};

struct frame_rules {
	/// RULE_REGISTER or RULE_IS_EXPRESSION.
	struct register_rule cfa;
	/// The rule for rip gives the return address. RULE_UNDEFINED there marks a root.
	struct register_rule registers[UNWIND_REGISTER_COUNT];
	/// A set of enum frame_trait.
	uint8_t traits;
};

static inline bool register_is_callee_saved(unsigned number)
{
	return CALLEE_SAVED_MASK >> number & 1;
}

static inline struct register_rule rule_register(uint8_t base, int64_t offset)
{
	return (struct register_rule){.kind = RULE_REGISTER, .base = base, .offset = offset};
}

static inline struct register_rule rule_at_offset(int64_t offset)
{
	return (struct register_rule){.kind = RULE_AT_OFFSET, .offset = offset};
}

static inline struct register_rule rule_expression(enum rule_kind kind, const uint8_t *bytes,
						   size_t size)
{
	return (struct register_rule){
		.kind = (uint8_t)kind, .expression = bytes, .expression_bytes = (uint32_t)size};
}

/// The rules of an ordinary frame, with the return address just below the CFA.
static inline struct frame_rules frame_rules_plain(uint8_t cfa_base, int64_t cfa_offset)
{
	return (struct frame_rules){.cfa = rule_register(cfa_base, cfa_offset),
				    .registers[UNWIND_RIP] = rule_at_offset(-WORD_BYTES)};
}

static inline struct frame_rules frame_rules_root(void)
{
	return (struct frame_rules){.registers[UNWIND_RIP].kind = RULE_UNDEFINED};
}

/// The place in a module that rules are wanted for.
struct code_point {
	/// The next instruction that the frame will run.
	uint64_t resume_vaddr;
	/// The frame is waiting for a call to return.
	bool in_call;
};

/// An address that is surely in the frame's function, which a call may be the end of.
static inline uint64_t code_point_address(struct code_point point)
{
	return point.resume_vaddr - point.in_call;
}
