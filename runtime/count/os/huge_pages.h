/// Asks for huge pages for the program's large blocks of memory, where the system gives them only
/// on request. That wins back some of the time that counting takes, and changes no count. A block
/// that is used sparsely takes more memory for it, so only so many bytes in a process's life get
/// them. Everything here needs the engine's lock.
#pragma once

#include <stdint.h>

/// For a new mapping, with the arguments of its mmap().
void huge_pages_offer(uint64_t start, uint64_t size_bytes, int protection, int flags);
/// The mapping that was at `old_start` has grown, which must not stretch the allowance.
void huge_pages_note_growth(uint64_t old_start, uint64_t start, uint64_t size_bytes);
