/// Reads all of a file's code, to find which functions may be moved, and which entries may be
/// overwritten with a jump. Reasons are static, and finish "it is left as it was, as".
#pragma once

#include "accel/rewriting/elf_layout.h"

/// The code from one symbol to the next. Symbols inside a function that has a size do not count.
struct audited_function {
	uint64_t elf_vaddr;
	/// Up to the next one, for a symbol that gives no size.
	uint64_t size_bytes;
	/// With the padding, and any code without a symbol, that follows it.
	struct cursor span;
	const char *symbol;
	/// It holds another function's unlikely blocks, and is never called.
	bool is_fragment;
	/// An instruction holds a number that equals its address.
	bool is_named_by_number;
	/// An instruction has its address, as such a number or as a distance.
	bool is_address_taken;
	/// Why a copy of it might not behave as it does, or NULL.
	const char *doubt;
	/// Why no jump can be written at its start, or NULL.
	const char *entry_obstacle;
};

/// An operand, other than a branch's target, that may be an address.
struct address_operand {
	/// Where its bytes are.
	uint64_t field_elf_vaddr;
	uint64_t value;
	/// Index in the audit's functions.
	uint32_t function;
	uint8_t size_bytes;
	/// Relative to the instruction, so surely an address. Any other may be just a number.
	bool is_relative;
};

struct code_audit {
	/// In order of address.
	VEC(struct audited_function) functions;
	/// Those whose value is at least the `floor_elf_vaddr` of the audit.
	VEC(struct address_operand) operands;
	/// Some function uses the address of the executable's end or of its unwinding tables, or
	/// distances of 64 bits.
	bool depends_on_layout;
};

/// Audits the code from `from_elf_vaddr` on. The result borrows from the layout's file.
void code_audit_run(const struct elf_layout *layout, uint64_t from_elf_vaddr,
		    uint64_t floor_elf_vaddr, struct code_audit *out);
void code_audit_release(struct code_audit *audit);

/// The function whose span holds an address, or NULL.
struct audited_function *code_audit_function_at(const struct code_audit *audit, uint64_t elf_vaddr);
/// The function that starts at an address, or NULL.
struct audited_function *code_audit_entry_at(const struct code_audit *audit, uint64_t elf_vaddr);
