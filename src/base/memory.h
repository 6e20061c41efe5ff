/// Allocation that ends the process on failure. Release everything here with free().
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/scope.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/// Tunes the C library's heap for few page faults, which are otherwise a third of the time of a
/// short command. Call it once, before there are other threads.
void memory_prepare_heap(void);

/// Failure then gives this status. Otherwise it aborts, which would pass for the measured program's
/// doing.
void memory_fail_with(int exit_status);

/// Returns `count` zeroed items.
NEVER_NULL void *memory_new(size_t count, size_t item_bytes);
/// Resizes to `count` items. New ones are not cleared.
NEVER_NULL void *memory_resize(void *block, size_t count, size_t item_bytes);

/// Asks for huge pages for a large block that is about to be filled, from its start or all over.
void memory_will_fill(void *block, size_t size_bytes);

NEVER_NULL char *string_copy(const char *text);
/// Copies at most `length` bytes, and terminates the copy.
NEVER_NULL char *string_copy_prefix(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1, 2) char *string_format(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *string_vformat(const char *format, va_list arguments);

/// The guard of any pointer from this file: `AUTO(memory_release) char *path = ...`.
static inline void memory_release(void *owner)
{
	free(*(void **)owner);
}
