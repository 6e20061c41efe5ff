#include "translate/liveness.h"

#include "translate/plt.h"

enum {
	STATUS_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
		       ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
	/// How many instructions to search for the end of the flags' life.
	LIVENESS_REACH = 32,
	SHIFT_COUNT_MASK = 31,
};

/// The flags whose earlier values are certainly gone after the instruction.
static uint32_t flags_overwritten(const ZydisDecodedInstruction *decoded)
{
	// A shift by 0 leaves the flags alone.
	bool is_shift = decoded->meta.category == ZYDIS_CATEGORY_SHIFT ||
			decoded->meta.category == ZYDIS_CATEGORY_ROTATE;
	if (is_shift && !(decoded->raw.imm[0].value.u & SHIFT_COUNT_MASK))
		return 0;
	const ZydisAccessedFlags *flags = decoded->cpu_flags;
	// Processors keep some flags that the manuals call undefined. Nothing can use AF after
	// that.
	return flags->modified | flags->set_0 | flags->set_1 |
	       (flags->undefined & ZYDIS_CPUFLAG_AF);
}

bool flags_are_live_at(const struct origin *origin, uint64_t address)
{
	uint32_t unknown = STATUS_FLAGS;
	for (unsigned i = 0; origin->is_stable && i < LIVENESS_REACH; i++) {
		if (address < origin->region.start ||
		    address > origin->region.end - ZYDIS_MAX_INSTRUCTION_LENGTH)
			return true;
		struct instruction instruction;
		decode_instruction(origin, address, &instruction);
		if (instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_CALL) {
			address = instruction_target(&instruction);
			struct plt_stub stub;
			if (plt_stub_at(origin, address, &stub))
				return false;
			continue;
		}
		if (instruction.kind != INSTRUCTION_PLAIN ||
		    (instruction.decoded.cpu_flags->tested & unknown))
			return true;
		unknown &= ~flags_overwritten(&instruction.decoded);
		if (!unknown)
			return false;
		address = instruction_end(&instruction);
	}
	return true;
}
