/// System V shared memory that disappears with the last process that has it attached, and the
/// futexes that live in it.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

/// A zeroed segment is not attached.
struct segment {
	int id;
	void *memory;
};

/// Creates and attaches a zeroed segment that only this user can attach, also as code.
MUST_CHECK struct error *segment_create(size_t size_bytes, struct segment *out);
void segment_release(struct segment *segment);
/// How many other processes have it attached.
unsigned segment_other_users(const struct segment *segment);

/// Sleeps while *word is `expected`, for at most `timeout_ns`.
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void futex_wake_all(_Atomic uint32_t *word);
