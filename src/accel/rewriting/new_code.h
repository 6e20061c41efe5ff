/// Takes the new code out of an executable that BOLT has written, so that it can run beside the
/// original. BOLT's changes to the old code and data are left behind.
#pragma once

#include "accel/rewriting/code_audit.h"
#include "accel/rewriting/image_draft.h"

struct code_pair {
	const struct elf_layout *original;
	/// Its floor is the start of the new code. Doubts are added to it.
	struct code_audit *original_audit;
	const struct elf_layout *rewritten;
	/// Of the code from `start_elf_vaddr` on.
	const struct code_audit *rewritten_audit;
	uint64_t start_elf_vaddr;
	/// The image will be written into the executable, not loaded beside it.
	bool is_joined;
};

/// Fills the draft's sections and symbols, and the image's entries, relocations and skipped
/// functions. New code that takes a function's address is made to yield the old one, which is what
/// the program's data holds.
///
/// If *has_new_doubts comes back true, the result must not be used: BOLT has to run again, without
/// the functions that the original's audit now doubts.
MUST_CHECK struct error *new_code_extract(const struct code_pair *pair, struct image_draft *draft,
					  struct code_image *image, bool *has_new_doubts);
