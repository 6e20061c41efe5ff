/// How hotseat tells its runtime to patch one module. A plan does not depend on where the module
/// is loaded, so one plan serves every process. Addresses in it are the ELF file's own.
///
/// In memory: the header, the patches, the fixups, and then the code of the thunks.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/// A patch is a `jmp rel32` to its thunk.
enum {
	PATCH_BYTES = 5
};

/// The code starts with the address of the runtime's entry hook, for the runtime to fill in.
enum {
	PLAN_HOOK_OFFSET = 0
};

enum patch_outcome {
	PATCH_PENDING,
	PATCH_APPLIED,
	/// The code in memory is not what the file has.
	PATCH_CODE_DIFFERS,
	/// No free memory lies within reach of a 32-bit jump.
	PATCH_OUT_OF_REACH,
	/// The system does not let the process change its code.
	PATCH_FORBIDDEN,
};

struct plan_patch {
	uint64_t elf_vaddr;
	uint32_t thunk_offset;
	/// Written by the runtime: whether the patch was ever applied, and the last failure.
	_Atomic uint8_t applied;
	_Atomic uint8_t failure;
	uint8_t original[PATCH_BYTES];
};

enum fixup_kind {
	/// 32 bits: the target's distance from the end of the field.
	FIXUP_RELATIVE,
	/// 64 bits: the target's address.
	FIXUP_ABSOLUTE,
	/// 64 bits: the address of the plan's own code, at the offset `target`.
	FIXUP_OWN_CODE,
};

/// A field of the thunks' code that depends on where things are loaded.
struct plan_fixup {
	uint64_t target;
	uint32_t offset;
	uint32_t kind;
};

struct patch_plan {
	/// The thunks must lie within 32 bits of every address from `reach_start` to `reach_end`.
	uint64_t reach_start;
	uint64_t reach_end;
	uint32_t patch_count;
	uint32_t fixup_count;
	uint32_t code_bytes;
	/// The plan traces functions, and does not merely watch the C library.
	uint32_t traces_functions;
};

static inline struct plan_patch *plan_patches(struct patch_plan *plan)
{
	return (struct plan_patch *)(plan + 1);
}

static inline struct plan_fixup *plan_fixups(struct patch_plan *plan)
{
	return (struct plan_fixup *)(plan_patches(plan) + plan->patch_count);
}

static inline uint8_t *plan_code(struct patch_plan *plan)
{
	return (uint8_t *)(plan_fixups(plan) + plan->fixup_count);
}
