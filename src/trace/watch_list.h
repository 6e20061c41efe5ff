/// The functions of the C library that the runtime must see coming, and the modules whose own
/// functions must not be traced.
#pragma once

#include "symbols/elf_file.h"
#include "wire/trace_event.h"

struct watched_function {
	const char *symbol;
	enum wire_watch watch;
	/// What the user loses if it cannot be patched.
	const char *purpose;
};

/// What to watch in a module, up to an entry whose symbol is NULL. Returns NULL for a module that
/// is no part of the C library.
const struct watched_function *watch_list_of(const struct elf_file *module);

/// True for the libraries that hotseat itself preloads.
bool watch_list_is_own(const struct elf_file *module);
/// True for an OpenMP runtime, and for a module that has one linked in.
bool watch_list_has_openmp(const struct elf_file *module);
bool watch_list_is_mpi(const struct elf_file *module);
/// True for the libraries that are traced only by name: those that tracing itself depends on, and
/// those whose calls are regions.
bool watch_list_is_off_limits(const struct elf_file *module);
/// Why no function of the module can be traced, or NULL.
const char *watch_list_obstacle(const struct elf_file *module);
