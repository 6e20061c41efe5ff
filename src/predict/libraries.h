/// The shared libraries that a file would be loaded with.
#pragma once

#include "base/string_list.h"
#include "symbols/elf_file.h"

struct linked_libraries {
	/// Real paths, in the order in which the loader searches them for symbols.
	string_list paths;
	/// The names of those that the loader did not find.
	string_list missing;
};

/// Asks the system's dynamic loader, as ldd does. None of the file's own code runs.
MUST_CHECK struct error *linked_libraries_find(const struct elf_file *file,
					       struct linked_libraries *out);
void linked_libraries_release(struct linked_libraries *libraries);
