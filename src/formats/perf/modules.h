/// The modules of a perf.data file, and the frames at their addresses.
#pragma once

#include "formats/perf/binaries.h"
#include "profile/stacks.h"
#include "symbols/unwinder.h"

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

enum perf_module_kind {
	PERF_MODULE_FILE,
	PERF_MODULE_GENERATED,
	PERF_MODULE_KERNEL,
	PERF_MODULE_KERNEL_PART,
	/// One function that the kernel generated, such as a BPF program. The path is its name.
	PERF_MODULE_KERNEL_SYMBOL,
};

/// A mapping, as a record has it.
struct recorded_mapping {
	enum perf_module_kind kind;
	struct file_identity file;
	uint32_t pid;
	uint64_t start;
	uint64_t size_bytes;
	uint64_t file_offset;
};

struct perf_modules;

/// Borrows the profile and the header, which must be complete before the first mapping. `written`
/// is when the recording was last changed.
struct perf_modules *perf_modules_new(struct profile *profile, const struct perf_header *header,
				      struct timespec written);
void perf_modules_free(struct perf_modules *modules);
DEFINE_RELEASE(perf_modules, perf_modules_free)

/// The addresses of a file are offsets in it, unless it is to be unwound. Otherwise, no file is
/// opened before a sample needs it.
struct code_mapping perf_modules_map(struct perf_modules *modules,
				     const struct recorded_mapping *mapping, bool will_unwind);
/// The stack that is `parent` with the frames at a location on the inside.
struct stack_id perf_modules_extend(struct perf_modules *modules, struct stack_id parent,
				    struct code_location location);
/// Notes in the profile which modules lack names or lines.
void perf_modules_note_shortfalls(const struct perf_modules *modules);
