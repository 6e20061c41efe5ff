/// Decides whether a function's first instructions can give way to a jump, and whether its return
/// can be caught. Obstacles are static strings that finish the sentence "it is not patched, as".
#pragma once

#include "base/index_map.h"
#include "symbols/function_table.h"
#include "target/instruction.h"
#include "wire/patch_plan.h"

/// The instructions that a patch displaces.
struct prologue {
	uint64_t elf_vaddr;
	/// The start of the file's segment that they are in.
	uint64_t segment_elf_vaddr;
	/// Where the function goes on after them.
	uint64_t resume_elf_vaddr;
	/// The bytes that the jump overwrites.
	const uint8_t *original;
	struct instruction instructions[PATCH_BYTES];
	size_t instruction_count;
};

/// True if they are all NOPs, as `hotseat build` leaves them, so that nothing has to move.
bool prologue_is_patch_point(const struct prologue *prologue);

/// What is learnt once about a module. Set the first two members, and zero the rest.
struct prologue_finder {
	const struct elf_file *file;
	const struct function_table *table;

	bool long_jumps_scanned;
	struct index_map long_jump_targets;
	bool rules_opened;
	struct Dwarf_CFI_s *unwind_rules;
};

void prologue_finder_release(struct prologue_finder *finder);

/// Finds a prologue that the function's own code lets us displace. Returns an obstacle or NULL.
const char *prologue_find(const struct prologue_finder *finder, const struct code_piece *piece,
			  struct prologue *out);

/// Like prologue_find(), and also makes sure that no other code jumps into the prologue, and that
/// the function can be given another return address.
const char *prologue_find_for_tracing(struct prologue_finder *finder,
				      const struct code_piece *piece, struct prologue *out);
