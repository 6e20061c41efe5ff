/// Finds the binaries that a perf.data file names. The file may be anybody's, so a binary is used
/// only if it is known to be the one that ran, and nothing is asked of the network.
#pragma once

#include <time.h>

#include "formats/perf/header.h"
#include "symbols/symbolizer.h"

/// What tells a mapped file from others of its name. Each is "" or 0 if it was not recorded.
struct file_identity {
	const char *path;
	const char *build_id;
	uint64_t inode;
	uint64_t inode_generation;
};

/// Where a recording comes from.
struct recording_origin {
	/// It was made on this machine, under the kernel release that runs now.
	bool is_local;
	/// When its file was last written.
	struct timespec written;
};

bool recording_is_local(const struct perf_header *header);

/// Looks at the recorded path, and in perf's cache. The error says why there is none, and what to
/// do. The caller closes *out.
MUST_CHECK struct error *binary_open(const struct file_identity *identity,
				     const struct recording_origin *origin, struct elf_file **out);
/// Names generated code from the map that the process left in /tmp, if it ran here.
MUST_CHECK struct error *binary_open_perf_map(uint32_t pid, const struct recording_origin *origin,
					      struct symbolizer **out);

/// Where the recording has one symbol of the kernel, which each boot puts elsewhere.
struct kernel_anchor {
	const char *symbol;
	uint64_t runtime_addr;
};

/// Names the kernel's own code. Add *shift_out to a recorded address before asking.
MUST_CHECK struct error *binary_open_kernel(const char *build_id, struct kernel_anchor anchor,
					    const struct recording_origin *origin,
					    struct symbolizer **out, uint64_t *shift_out);
/// Whether the running kernel has a module at that address which came from a file of that name.
bool kernel_module_is_loaded(const char *path, uint64_t runtime_addr);
