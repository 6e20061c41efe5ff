/// Return stubs: how the end of a call is caught.
///
/// A traced function is called from a stub, so it returns there. Each place that calls traced
/// functions has a stub of its own, which knows where to return to and tells the unwinder so.
/// No real return address is kept by thread, so none can be lost or mixed up: not by an exception,
/// longjmp(), fork(), a function that returns twice, or a coroutine that moves to another thread.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "stub_layout.h"

/// Twice the number of stubs, so a search always ends at a free place.
enum {
	STUB_HASH_BITS = 17,
	STUB_HASH_SIZE = 1 << STUB_HASH_BITS
};

#pragma GCC visibility push(hidden)
/// The stubs' code, in entry.S.
extern const char stub_code[];
/// By stub: the address that it returns to.
extern uintptr_t stub_returns[STUB_COUNT];
/// From a return address to its stub's index plus one. Open addressing; entries never change.
extern _Atomic uint32_t stub_hash[STUB_HASH_SIZE];
#pragma GCC visibility pop

/// The stub that returns to an address, or 0 if there is none and all are taken.
uintptr_t stub_find_or_add(uintptr_t return_address);

/// Takes the page faults that each new stub would otherwise cause. Call it before there is any.
void stubs_touch_pages(void);

static inline bool stub_contains(uintptr_t address)
{
	return address - (uintptr_t)stub_code < (uintptr_t)STUB_COUNT * STUB_BYTES;
}

/// True for the return address of either of the two frames that an unwinder sees for a stub.
static inline bool stub_is_frame(uintptr_t address)
{
	return stub_contains(address) || stub_contains(address - STUB_BYTES);
}

/// The real return address behind an address inside a stub.
static inline uintptr_t stub_real_return(uintptr_t address)
{
	return stub_returns[(address - (uintptr_t)stub_code) / STUB_BYTES];
}

static inline uintptr_t stub_address(uint32_t index)
{
	return (uintptr_t)stub_code + (uintptr_t)index * STUB_BYTES;
}

static inline uint32_t stub_hash_position(uintptr_t return_address)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	return (return_address * golden_ratio) >> (64 - STUB_HASH_BITS);
}

/// The stub that returns to an address if it is at the first place searched, otherwise 0.
static inline uintptr_t stub_find_quickly(uintptr_t return_address)
{
	uint32_t entry = stub_hash[stub_hash_position(return_address)];
	return entry && stub_returns[entry - 1] == return_address ? stub_address(entry - 1) : 0;
}
