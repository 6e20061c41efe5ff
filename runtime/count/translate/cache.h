/// The memory for translated code, and for the data that describes it. Nothing in it is ever
/// reused, since another thread may still be running it. All of it needs the lock.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// A place where code is being written.
struct code {
	uint8_t *next;
};

/// The code that runs, in the order in which it first ran.
extern struct code cache_code;
/// Ways out to the engine, most of which are taken once or never.
extern struct code cache_thunks;

void cache_init(void);
/// The first byte of `cache_code`.
uint8_t *cache_start(void);
/// Ends the process unless there is room for another block and its edges.
void cache_check_room(void);

/// Returns zeroed memory that code can reach with a 32-bit displacement.
void *cache_allocate(size_t size_bytes);
/// Turn such memory into a number that is never 0, and back.
uint32_t cache_data_offset(const void *data);
void *cache_data_at(uint32_t offset);
