/// How far below rbp a function with a frame pointer has rsp, read from its instructions. /proc
/// gives a blocked thread's rsp but not its rbp, and this finds the one from the other.
#pragma once

#include "symbols/elf_file.h"

struct function_bounds {
	uint64_t start_vaddr;
	uint64_t end_vaddr;
};

/// For the moment when the call that returns to `return_vaddr` is made. Returns false if the frame
/// is realigned or of varying size, or if arguments may have been pushed.
MUST_CHECK bool frame_size_find(const struct elf_file *file, struct function_bounds function,
				uint64_t return_vaddr, uint32_t *out_bytes);
