/// How hotseat tells its runtime to patch one module. A plan does not depend on where the module
/// is loaded, so one plan serves every process. Addresses in it are the ELF file's own.
///
/// In memory: the header, the patches, the fixups, and then the code of the thunks.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/// A patch is a `jmp rel32` to its thunk.
enum {
	PATCH_BYTES = 5,
	PATCH_OPCODE = 0xe9,
};

/// The code starts with the address of the runtime's entry hook, for the runtime to fill in.
enum {
	PLAN_HOOK_OFFSET = 0,
	PLAN_HOOK_END = PLAN_HOOK_OFFSET + sizeof(uint64_t),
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
	/// It is in another of the file's segments than the patch before it.
	uint8_t starts_segment;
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
	_Alignas(uint64_t) uint32_t patch_count;
	uint32_t fixup_count;
	uint32_t code_bytes;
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

static inline size_t fixup_size(const struct plan_fixup *fixup)
{
	return fixup->kind == FIXUP_RELATIVE ? sizeof(int32_t) : sizeof(uint64_t);
}

static inline uint64_t fixup_value(const struct plan_fixup *fixup, uint64_t load_bias,
				   uint64_t thunks_runtime_addr)
{
	if (fixup->kind == FIXUP_OWN_CODE)
		return thunks_runtime_addr + fixup->target;
	uint64_t field_end = thunks_runtime_addr + fixup->offset + fixup_size(fixup);
	return load_bias + fixup->target - (fixup->kind == FIXUP_RELATIVE ? field_end : 0);
}

/// The operand of the patch's jump.
static inline uint64_t patch_distance(const struct plan_patch *patch, uint64_t load_bias,
				      uint64_t thunks_runtime_addr)
{
	return thunks_runtime_addr + patch->thunk_offset -
	       (load_bias + patch->elf_vaddr + PATCH_BYTES);
}
