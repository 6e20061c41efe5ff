#include "stubs.h"

#include "kernel.h"

#include "session.h"

_Static_assert(STUB_COUNT == MAX_RETURN_STUBS && STUB_BYTES == RETURN_STUB_BYTES,
	       "hotseat unwinds through the stubs");

uintptr_t stub_returns[STUB_COUNT];
_Atomic uint32_t stub_hash[STUB_HASH_SIZE];

static _Atomic uint32_t stubs_taken;

static void tell_sampler(uint32_t index, uintptr_t return_address)
{
	_Atomic uint64_t *known = &session->live.stub_returns[index];
	uint64_t other = 0;
	if (!atomic_compare_exchange_strong(known, &other, return_address) &&
	    other != return_address)
		*known = STUB_RETURN_DIFFERS;
}

/// Returns the new stub's entry for the hash table, or 0.
static uint32_t take_stub(uintptr_t return_address)
{
	if (stubs_taken >= STUB_COUNT)
		return 0;
	uint32_t index = stubs_taken++;
	if (index >= STUB_COUNT)
		return 0;
	stub_returns[index] = return_address;
	tell_sampler(index, return_address);
	return index + 1;
}

void stubs_touch_pages(void)
{
	for (size_t i = 0; i < STUB_COUNT; i += PAGE_BYTES / STUB_BYTES) {
		(void)*(const volatile char *)stub_address(i);
		*(volatile uintptr_t *)&stub_returns[i] = 0;
	}
	for (size_t i = 0; i < STUB_HASH_SIZE; i += PAGE_BYTES / sizeof(*stub_hash))
		stub_hash[i] = 0;
}

uintptr_t stub_find_or_add(uintptr_t return_address)
{
	uint32_t own_entry = 0;
	for (uint32_t i = stub_hash_position(return_address);; i = (i + 1) % STUB_HASH_SIZE) {
		uint32_t entry = stub_hash[i];
		if (!entry) {
			own_entry = own_entry ? own_entry : take_stub(return_address);
			if (!own_entry)
				return 0;
			if (atomic_compare_exchange_strong(&stub_hash[i], &entry, own_entry))
				return stub_address(own_entry - 1);
		}
		if (stub_returns[entry - 1] == return_address)
			return stub_address(entry - 1);
	}
}
