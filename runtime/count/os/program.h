/// Finds out what executing a file would do, as the kernel does before it commits itself.
#pragma once

#include "formats.h"

enum {
	/// The kernel's limit on scripts that are each other's interpreters.
	MOST_SCRIPTS = 5
};

struct program {
	/// The outermost first.
	struct script_line scripts[MOST_SCRIPTS];
	size_t script_count;
	struct elf_program executable;
	/// Its descriptor is -1 for a static program.
	struct elf_program interpreter;
};

/// Opens the file at `path`, or takes over `fd` unless that is -1. Returns NULL if the engine can
/// run it; the caller then calls program_close(). Otherwise returns why not, and the file is left
/// to the kernel, which will run it natively or give the right error.
const char *program_open(const char *path, int fd, struct program *out);
void program_close(struct program *program);

bool program_is_text(const char *path);
