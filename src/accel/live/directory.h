/// Makes an image known to whatever unwinds a stack in the process, and to debuggers.
///
/// Unwinders ask the C library for a module's tables, so its two functions for that give way to
/// those of runtime/accel. __register_frame_info() would reach only one copy of one unwinder, and
/// from then on libgcc takes a lock for each frame, on which a signal handler or a forked child can
/// wait for ever.
#pragma once

#include "accel/live/mapper.h"
#include "wire/accel.h"

/// runtime/accel, ready to be mapped. A zeroed one is empty.
struct lookup_runtime {
	char *path;
	struct elf_file *file;
	/// Those that are not writable. The rest starts as zeros.
	VEC(struct image_segment) segments;
	uint64_t size_bytes;
	uint64_t directory_elf_vaddr;
	uint64_t lookup_elf_vaddrs[ACCEL_LOOKUP_COUNT];
};

/// Processes map a copy in `folder`, so that hotseat can be rebuilt or removed while they run.
MUST_CHECK struct error *lookup_runtime_open(const char *folder, struct lookup_runtime *out);

/// Describes an ELF file that is, or will be, mapped at `load_bias`.
MUST_CHECK struct error *listing_describe(const struct elf_file *file, uint64_t load_bias,
					  struct accel_listing *out);

/// Adds a listing, maps the runtime if that is still to do, and last of all sets the mark.
MUST_CHECK struct error *member_publish(const struct member *member, struct loaded_modules *loaded,
					const struct lookup_runtime *runtime,
					const struct accel_listing *listing,
					struct image_mark mark);
