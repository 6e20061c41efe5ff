#include "translate/plt.h"

#include "translate/relocate.h"

bool plt_stub_at(const struct origin *origin, uint64_t address, struct plt_stub *out)
{
	if (!origin_is_outside_text(origin, address))
		return false;
	struct instruction instruction;
	decode_instruction(origin, address, &instruction);
	out->instruction_count = 1;
	if (instruction.kind == INSTRUCTION_PLAIN &&
	    instruction.decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
	    origin_is_outside_text(origin, instruction_end(&instruction))) {
		decode_instruction(origin, instruction_end(&instruction), &instruction);
		out->instruction_count++;
	}
	return instruction.kind == INSTRUCTION_INDIRECT_JUMP &&
	       relocate_fixed_operand(&instruction, &out->pointer_address);
}

uint64_t plt_stub_target(const struct origin *origin, const struct plt_stub *stub)
{
	uint64_t target = 0;
	if (!guest_read(&target, stub->pointer_address, sizeof(target)))
		return 0;
	return origin_is_outside_text(origin, target) ? 0 : target;
}
