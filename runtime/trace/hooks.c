#include "hooks.h"

#include "ring.h"
#include "stubs.h"
#include "watch.h"

static inline __attribute__((always_inline)) bool record_quickly(uint32_t code, uint64_t operand)
{
	return events_are_plain && ring_try_record(code, operand, true);
}

static void count_untimed_call(uint32_t code)
{
	if (session_is_open())
		session->untimed_calls[wire_code_site(code)]++;
}

/// Covers every case. Kept out of line, so that the usual one needs few registers.
static __attribute__((noinline)) uintptr_t enter_slowly(uint32_t code, uintptr_t *return_slot)
{
	// A traced function jumped here, so a stub is in place already. Another one for each link
	// would make an endless chain of tail calls use up the stubs.
	if (stub_contains(*return_slot)) {
		if (!ring_record(code + WIRE_TAIL_CALL, (uintptr_t)return_slot))
			count_untimed_call(code);
		return 0;
	}

	uintptr_t stub = stub_find_or_add(*return_slot);
	if (stub && ring_record(code, (uintptr_t)return_slot))
		return stub;
	count_untimed_call(code);
	return 0;
}

static void await_review(void)
{
	const uint64_t longest_ns = NS_PER_S / 20;
	uint64_t start_ticks = session_ticks();
	session->live.awaits_review = true;
	session_ring_doorbell();
	for (uint64_t waited_ns = 0;
	     session->live.awaits_review && session_is_open() && waited_ns < longest_ns;)
		waited_ns += kernel_wait(&session->live.awaits_review, true);
	ring_note_own_time(start_ticks);
}

/// Threads may overwrite each other's counting, which only puts the alarm off a little.
static __attribute__((noinline)) bool pass_gate(struct site_gate *gate)
{
	if (gate->closed)
		return false;
	uint32_t calls_left = gate->calls_to_alarm;
	if (calls_left > 0)
		atomic_store_explicit(&gate->calls_to_alarm, calls_left - 1, memory_order_relaxed);
	if (calls_left == GRACE_CALLS + 1)
		session_ring_doorbell();
	if (calls_left == 1)
		await_review();
	return !gate->closed;
}

uintptr_t hook_enter(uint32_t code, uintptr_t *return_slot, const void *first_argument)
{
	if (__builtin_expect(code < WIRE_FIRST_SITE, false)) {
		watch_notice(code, return_slot, first_argument);
		return 0;
	}
	struct site_gate *gate = &session->live.gates[wire_code_site(code)];
	if (__builtin_expect(gate->closed | gate->calls_to_alarm, false) && !pass_gate(gate))
		return 0;
	uintptr_t stub = stub_find_quickly(*return_slot);
	if (__builtin_expect(stub && record_quickly(code, (uintptr_t)return_slot), true))
		return stub;
	return enter_slowly(code, return_slot);
}

void hook_return(const uintptr_t *return_slot)
{
	if (!__builtin_expect(record_quickly(WIRE_RETURN, (uintptr_t)return_slot), true))
		ring_record(WIRE_RETURN, (uintptr_t)return_slot);
}

_Unwind_Reason_Code hook_unwind(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE)
		ring_record(WIRE_UNWIND, 0);
	return _URC_CONTINUE_UNWIND;
}
