/// Maps a program and its dynamic loader, as the kernel's execve() does.
#pragma once

#include "program.h"

/// Run-time addresses.
struct loaded_program {
	/// Of the first instruction: the dynamic loader's, if there is one.
	uint64_t start;
	uint64_t entry;
	uint64_t interpreter_base;
	uint64_t headers;
	uint64_t header_count;
	uint64_t image_start;
	uint64_t image_end;
	bool executable_stack;
};

/// Returns 0 or a negative errno.
long loader_load(const struct program *program, struct loaded_program *out);
