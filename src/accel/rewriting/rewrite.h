/// Everything that is made from an executable by running BOLT. Nothing here touches a process.
/// BOLT runs at low priority, holds none of the caller's streams, and dies with the caller.
#pragma once

#include "accel/image.h"
#include "base/condition.h"
#include "base/error.h"

struct rewrite_job {
	/// The original executable, never a BINARY.inst. /proc/PID/exe will do.
	const char *binary_path;
	/// What to call it in messages and in the names of files, such as "mysqld".
	const char *name;
	/// An existing private folder. Images and BOLT's log stay in it; each has a new name.
	const char *folder;
	/// For images: where they start. It is a multiple of IMAGE_ALIGNMENT_BYTES above the
	/// executable, with rewrite_room_bytes() free, all within 2 GB of the executable's start.
	uint64_t free_elf_vaddr;
	/// For an optimised image: the BINARY.inst that the process runs, or NULL.
	const char *instrumented_path;
	/// For an optimised image: the functions whose calls it should be able to count.
	const uint64_t *gated_elf_vaddrs;
	size_t gated_count;
};

/// Appends the conditions of a binary, or of a BINARY.inst, and that of BOLT being installed.
/// It fails only if the file cannot be read.
MUST_CHECK struct error *rewrite_check(const char *binary_path, condition_list *out);

/// The most address space that an image of this executable takes.
MUST_CHECK struct error *rewrite_room_bytes(const char *binary_path, bool is_instrumented,
					    uint64_t *out);

/// Makes code that counts its branches. It needs no set-up beyond what any image does.
MUST_CHECK struct error *rewrite_instrumented_image(const struct rewrite_job *job,
						    struct code_image *out);
/// Makes code that is laid out for a profile from branch_counts_write().
MUST_CHECK struct error *rewrite_optimised_image(const struct rewrite_job *job,
						 const char *profile_path, struct code_image *out);

/// Writes a stand-alone optimised executable. On failure, what was at `output_path` remains.
MUST_CHECK struct error *rewrite_snapshot(const struct rewrite_job *job, const char *profile_path,
					  const char *output_path);
/// Writes BINARY.inst: the executable with an instrumented image already in place. It starts no
/// helper and writes no file; its counters are read from outside like those of any image.
MUST_CHECK struct error *rewrite_instrumented_binary(const struct rewrite_job *job,
						     const char *output_path);
