/// Composes a module's patch plan: for each patch a thunk that calls the entry hook, runs the
/// displaced instructions and goes back into the function.
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "target/prologue.h"

/// A zeroed builder is empty.
struct plan_builder {
	VEC(struct plan_patch) patches;
	VEC(struct plan_fixup) fixups;
	struct buffer code;
	uint64_t reach_start;
	uint64_t reach_end;
	/// That of the last patch.
	uint64_t segment_elf_vaddr;
};

/// Has the thunks lie within 32 bits of this address too.
void plan_builder_reach(struct plan_builder *builder, uint64_t elf_vaddr);
/// Adds a patch that passes `hook_code` to the entry hook. Those of a plan that is to be written
/// must come in order of address.
void plan_builder_add(struct plan_builder *builder, const struct prologue *prologue,
		      uint32_t hook_code);
/// Appends code that does what an instruction does, with its fixups, for a thunk of another kind.
/// A call becomes a push of its return address, and a jump.
void plan_builder_displace(struct plan_builder *builder, const struct instruction *instruction);
size_t plan_builder_size(const struct plan_builder *builder);
/// Writes a plan that has patches to plan_builder_size() bytes at `out`.
void plan_builder_write(const struct plan_builder *builder, struct patch_plan *out);
void plan_builder_release(struct plan_builder *builder);
