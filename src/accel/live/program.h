/// What the parts behind accel/live.h share.
#pragma once

#include "accel/live.h"
#include "accel/live/family.h"
#include "accel/live/patch_set.h"

struct live_program {
	struct family family;
	struct elf_file *executable;
	char *folder;
	/// Exists while the program may be redirected, and holds the patches.
	char *journal_path;
	char *lock_path;
};

/// Fills an empty set. The error's system_code is ENOENT if nothing is redirected.
MUST_CHECK struct error *program_read_journal(const struct live_program *program,
					      struct patch_set *out);
