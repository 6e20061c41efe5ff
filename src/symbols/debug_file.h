/// Finds the separate files that hold a module's debug information. A file is used only if its
/// build id, or failing that its checksum, is the one that was asked for.
#pragma once

#include "symbols/elf_file.h"

struct debug_search {
	/// The module's path as its process saw it.
	const char *path;
	/// A descriptor of that process's root folder, borrowed for the symbolizer's life, or -1.
	/// It is searched before our own.
	int root_fd;
	/// More folders to search for debug files; NULL-terminated, or NULL.
	char *const *folders;
	/// Ask the servers in $DEBUGINFOD_URLS for what is not on this machine.
	bool use_debuginfod;
	/// Read symbol tables alone, which is much quicker: no lines, and no inlined functions.
	bool names_only;
	/// Pass over inlined functions: an address gets one frame, with the instruction's own line.
	bool skips_inlining;
};

/// Looks by build id and by .gnu_debuglink. Sets *out to NULL if there is no file. It is an error
/// if there are only unusable ones. The caller closes *out.
MUST_CHECK struct error *debug_file_find(const struct elf_file *module,
					 const struct debug_search *search, struct elf_file **out);

/// Looks for the file into which dwz moved a part of the DWARF of `holder`. Sets *out to NULL if
/// `holder` needs none.
MUST_CHECK struct error *debug_file_find_shared(const struct elf_file *holder,
						const struct debug_search *search,
						struct elf_file **out);

/// Unpacks the symbol table that some distributions keep in .gnu_debugdata (MiniDebugInfo).
/// Returns NULL if there is none.
struct elf_file *debug_file_embedded(const struct elf_file *module);
