/// What the engine's operating-system half (os/) offers to the translator and the simulators.
///
/// All threads share one thread-local block of the C library. So malloc() and whatever else keeps
/// state need the engine's lock, and errno means nothing: system calls go through KERNEL_CALL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The one lock, over everything that threads share. A thread may take it again.
void engine_lock(void);
void engine_unlock(void);

/// Sets aside address space, far from the program's, for the caller to map with MAP_FIXED.
/// It is aligned to a page, and never handed out again.
void *engine_reserve(size_t size_bytes);
/// Maps zeroed, writable memory in such space. Pages cost nothing until they are touched.
void *engine_map(size_t size_bytes);

/// The folder for the settings and the raw files.
const char *engine_folder(void);

/// Ends the process, and leaves hotseat a message for the user.
_Noreturn void engine_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/// Leaves hotseat a message that something runs without being counted.
void engine_note_uncounted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/// A run of executable memory with one origin.
struct code_region {
	uint64_t start;
	uint64_t end;
	/// A file's absolute path, "[vdso]", or NULL for anonymous memory. Valid for ever.
	const char *path;
	/// Of `start`.
	uint64_t file_offset;
	/// The code can change without a system call, since its mapping is writable or shared.
	bool may_change;
};

/// Returns false if the program may not execute `address`. Needs the lock.
bool code_region_find(uint64_t address, struct code_region *out);

/// Copy from and to the program's memory. Return false where the program would have faulted.
bool guest_read(void *to, uint64_t address, size_t size_bytes);
bool guest_write(uint64_t address, const void *from, size_t size_bytes);
