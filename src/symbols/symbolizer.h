/// Says what the addresses of one module are: function, inlined functions, file and line. Nothing
/// is read until it is needed. One thread at a time may use a symbolizer, and it keeps no answers:
/// ask once for each address.
#pragma once

#include "base/vec.h"
#include "symbols/code_survey.h"
#include "symbols/debug_file.h"

struct symbolizer;

/// Strings are valid until the symbolizer is freed, and never NULL; "" and 0 mean unknown.
struct source_frame {
	/// The linkage name without clone suffixes, as function_table has it.
	const char *symbol;
	/// The name for people.
	const char *name;
	/// Where the function is defined. They do not depend on the address that was asked about.
	const char *function_file;
	uint32_t function_line;
	/// Tells apart the functions of a module that agree in all of the above; usually 0.
	uint32_t ordinal;
	/// Where it is: the instruction's line in the innermost frame, and the call's in the
	/// others.
	const char *file;
	uint32_t line;
	/// It has no name, and nothing tells where it starts, so it is named after the address.
	bool is_unbounded;
	/// This many bytes from the address on are sure to get the same answer. It may be 0.
	uint64_t reach_bytes;
};

typedef VEC(struct source_frame) source_frame_list;

/// For an executable, a library or the vDSO. The symbolizer borrows `file`, which another
/// thread may go on using.
struct symbolizer *symbolizer_for_file(const struct elf_file *file,
				       const struct debug_search *search);
/// For generated code, by run-time address, from the file /tmp/perf-PID.map that `path` leads to
/// under `root_fd`. The file may appear or grow at any time.
struct symbolizer *symbolizer_for_perf_map(int root_fd, const char *path);
/// For the running kernel and its modules.
struct symbolizer *symbolizer_for_kernel(void);
/// The same, from a copy of /proc/kallsyms. Without a `boot_id`, the cache is not used.
struct symbolizer *symbolizer_for_kallsyms(const char *path, const char *boot_id);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_RELEASE(symbolizer, symbolizer_free)

/// Replaces *frames with the functions at an address, innermost first; all but the last are
/// inlined. Returns false if the address has no name: the one frame is then named after the module
/// and the start of the enclosing function, or failing that the address.
bool symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address, source_frame_list *frames);

/// Finds all the addresses at which the answer may change. Only for a symbolizer of a file.
void symbolizer_survey(struct symbolizer *symbolizer, struct code_survey *survey);

/// Why names or lines are missing, with the next step, such as a debug file of another build or
/// none at all. NULL if all is well. Valid until the symbolizer is freed.
const char *symbolizer_shortfall(const struct symbolizer *symbolizer);
