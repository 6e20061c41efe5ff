/// What openmp.c and openmp_calls.S have in common.
#pragma once

#define TASK_STUB_COUNT 2048
#define TASK_STUB_BYTES 16

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/// Calls `function` with `first`, `second` and then the `count` words of `rest`.
void openmp_call(uintptr_t function, void *first, void *second, size_t count, void *const *rest);

/// Each stub stands in for one task function. It goes on to openmp_run_task() with its own index.
extern const char task_stubs[];
long openmp_run_task(long first, long second, uint32_t stub);

#pragma GCC visibility pop
#endif
