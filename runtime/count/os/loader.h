/// Maps a program and its dynamic loader, as the kernel's execve() does.
#pragma once

#include "program.h"

/// Run-time addresses.
struct loaded_program {
	/// Of the first instruction: the dynamic loader's, if there is one.
	uint64_t start;
	uint64_t entry;
	uint64_t interpreter_base;
	/// 0 if the kernel gives none.
	uint64_t vdso;
	uint64_t headers;
	uint64_t header_count;
	uint64_t image_start;
	uint64_t image_end;
	bool executable_stack;
};

/// Returns 0 or a negative errno.
long loader_load(const struct program *program, bool has_kernels_vdso, struct loaded_program *out);
