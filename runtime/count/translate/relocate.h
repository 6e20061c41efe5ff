/// Copies the program's instructions into the cache, which is too far away for any displacement
/// from rip to reach their data.
#pragma once

#include "translate/decode.h"
#include "translate/emit.h"

/// No instruction ever needs rsp spilled.
#define NO_SPILL GUEST_RSP

/// Returns the register that is spilled at the moment when the copy can fault, or NO_SPILL.
enum guest_register relocate_instruction(struct code *code, const struct instruction *instruction);

/// Returns false unless the memory operand is relative to rip, and to no segment.
bool relocate_fixed_operand(const struct instruction *instruction, uint64_t *address);

/// Spills rcx, and loads it with the operand of an indirect jump or call.
void relocate_target_to_rcx(struct code *code, const struct instruction *instruction);
