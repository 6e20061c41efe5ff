/// The unwinding tables of an image: .eh_frame, and the sorted index in .eh_frame_hdr.
#pragma once

#include "accel/rewriting/image_draft.h"

/// Code of our own, which starts with the stack as a call leaves it.
struct extra_code {
	uint64_t elf_vaddr;
	uint32_t size_bytes;
	/// DWARF's call frame instructions, for code that moves the stack pointer.
	struct buffer rules;
};

/// Adds both sections to the draft. They hold the entries of BOLT's output for code from
/// `from_elf_vaddr` on, and one for `extra` unless that is empty.
MUST_CHECK struct error *image_frames_add(struct image_draft *draft,
					  const struct elf_layout *rewritten,
					  uint64_t from_elf_vaddr, struct extra_code extra);
