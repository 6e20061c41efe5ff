/// Strings in the program's memory. engine.h has the routines for bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Copies a string, and returns its length, -EFAULT, or -ENAMETOOLONG if it does not fit.
long guest_read_string(char *to, uint64_t address, size_t capacity);
