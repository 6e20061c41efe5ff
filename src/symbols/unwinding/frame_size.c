#include "symbols/unwinding/frame_size.h"

#include "symbols/machine_code.h"
#include "symbols/unwinding/frame_rules.h"

enum {
	LARGEST_FUNCTION_BYTES = 1 << 18,
	LARGEST_FRAME_BYTES = 1 << 24,
};

enum stage {
	BEFORE_FRAME_POINTER,
	/// From `mov %rsp,%rbp` to the first call or branch.
	IN_PROLOGUE,
	IN_BODY,
};

struct scan {
	enum stage stage;
	int64_t frame_bytes;
	/// The body has lowered rsp, and not raised it since.
	bool has_pushed;
	/// The prologue has got to `sub`, so further pushes are arguments of the first call.
	bool has_locals;
};

static bool is_move(const struct machine_instruction *instruction, uint8_t to, uint8_t from)
{
	return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       machine_operand_register(&instruction->operands[0]) == to &&
	       machine_operand_register(&instruction->operands[1]) == from;
}

static bool restores_rsp_from_rbp(const struct machine_instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	return mnemonic == ZYDIS_MNEMONIC_LEAVE || is_move(instruction, UNWIND_RSP, UNWIND_RBP) ||
	       (mnemonic == ZYDIS_MNEMONIC_LEA &&
		instruction->operands[1].mem.base == ZYDIS_REGISTER_RBP);
}

/// By how much an instruction that writes rsp lowers it. Returns false if that is not constant.
static bool find_descent(const struct machine_instruction *instruction, int64_t *out_bytes)
{
	const ZydisDecodedOperand *amount = &instruction->operands[1];
	switch (instruction->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		*out_bytes = WORD_BYTES;
		return true;
	case ZYDIS_MNEMONIC_POP:
		*out_bytes = -WORD_BYTES;
		return true;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_ADD:
		if (amount->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		*out_bytes = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SUB
				     ? amount->imm.value.s
				     : -amount->imm.value.s;
		return true;
	default:
		return false;
	}
}

/// Returns false if the frame's size cannot be known.
static bool scan_instruction(struct scan *scan, const struct machine_instruction *instruction)
{
	if (scan->stage == BEFORE_FRAME_POINTER) {
		if (is_move(instruction, UNWIND_RBP, UNWIND_RSP))
			scan->stage = IN_PROLOGUE;
		return true;
	}
	if (instruction->flow != FLOW_NEXT) {
		// A large frame is made a page at a time, in a loop.
		bool probes = scan->stage == IN_PROLOGUE && instruction->flow == FLOW_BRANCH &&
			      instruction->target_vaddr < instruction->next_vaddr;
		scan->stage = IN_BODY;
		return !probes;
	}
	if (!(machine_instruction_writes(instruction) >> UNWIND_RSP & 1))
		return true;
	if (restores_rsp_from_rbp(instruction))
		return scan->stage == IN_BODY;

	int64_t descent_bytes;
	if (!find_descent(instruction, &descent_bytes))
		return false;
	if (scan->stage == IN_BODY) {
		scan->has_pushed = descent_bytes > 0;
		return true;
	}
	bool is_push = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_PUSH;
	scan->frame_bytes += descent_bytes;
	scan->has_locals |= !is_push;
	return !is_push || !scan->has_locals;
}

bool frame_size_find(const struct elf_file *file, struct function_bounds function,
		     uint64_t return_vaddr, uint32_t *out_bytes)
{
	if (function.end_vaddr - function.start_vaddr > LARGEST_FUNCTION_BYTES)
		return false;
	struct scan scan = {0};
	bool is_plain_call = false;
	struct machine_instruction instruction;
	for (uint64_t at = function.start_vaddr; at < function.end_vaddr;
	     at = instruction.next_vaddr) {
		if (!machine_code_decode(file, at, &instruction) ||
		    !scan_instruction(&scan, &instruction))
			return false;
		if (instruction.next_vaddr == return_vaddr)
			is_plain_call = scan.stage == IN_BODY && !scan.has_pushed;
	}
	if (!is_plain_call || scan.frame_bytes < 0 || scan.frame_bytes > LARGEST_FRAME_BYTES)
		return false;
	*out_bytes = (uint32_t)scan.frame_bytes;
	return true;
}
