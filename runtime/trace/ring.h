/// Writing events to the calling thread's ring.
///
/// A signal handler may record events of its own at any instruction here, and may never return.
/// So nothing is locked or reserved: an attempt that was overtaken has no effect, and is repeated.
#pragma once

#include "session.h"
#include "wire/trace_region.h"

/// For the functions that take a time. The collector moves up any that is before the thread's last
/// event.
#define TICKS_NOW UINT64_MAX
#define TICKS_OF_LAST_EVENT 0

struct thread_state {
	/// The process in which `ring` was claimed. After a fork it no longer matches.
	uint32_t process_id;
	/// The ring's size in events, less one.
	uint32_t index_mask;
	/// The head at which to stop and look at the collector's progress.
	uint64_t limit;
	struct ring *ring;
	struct wire_event *events;

	/// The last event was dropped. The thread does not wait again until there is room.
	bool dropping;
	/// Events to drop before the next attempt to claim a ring.
	uint32_t claim_backoff;
	uintptr_t signal_stack_start;
	uintptr_t signal_stack_end;
	/// Where vfork() will return to the parent, while its child borrows this state.
	uintptr_t vfork_stack_pointer;
};

#pragma GCC visibility push(hidden)
extern _Thread_local struct thread_state this_thread;
#pragma GCC visibility pop

/// Attaches the first block of rings, which marks this process as one to wait for.
void ring_enrol_process(void);
bool ring_process_is_enrolled(void);
/// Gives the thread a ring with room in it. Returns false if an event now has to be dropped.
bool ring_make_room(void);
/// Appends an event, whatever that takes. Returns false if it was dropped, and counted as lost.
/// One that begins or ends calls comes after a reading of the counters, if there are any.
bool ring_record(uint32_t code, uint64_t operand);
/// The same for a payload's events, which are appended all at once or not at all.
bool ring_record_payload(enum payload_kind kind, const uint64_t *values, uint32_t count,
			 uint64_t ticks);
/// The same for WIRE_REGION_OPEN or WIRE_REGION_CLOSE, at a time that has passed.
bool ring_record_earlier(uint32_t code, uint32_t region, uint64_t ticks);
/// Waits until the collector has read all that the thread has recorded.
void ring_await_collector(void);
/// Appends a reading of the counters, if there are any.
void ring_record_counters(void);
/// True in a child of vfork(), which has its parent's thread state.
bool ring_is_borrowed(void);
/// Keeps the time since `start_ticks` out of the calls that are open in this thread.
void ring_note_own_time(uint64_t start_ticks);
void ring_note_signal_stack(uintptr_t start, uintptr_t end);

static inline bool ring_is_claimed(void)
{
	return this_thread.process_id ==
	       atomic_load_explicit(&this_process.id, memory_order_relaxed);
}

/// Compare-and-swap without a lock prefix: cheap, and atomic against this thread's own signals.
static inline bool swap_event(struct wire_event *slot, struct wire_event old, struct wire_event new)
{
	bool swapped;
	__asm__ volatile("cmpxchg16b %1"
			 : "=@ccz"(swapped), "+m"(*slot), "+a"(old.ticks), "+d"(old.what)
			 : "b"(new.ticks), "c"(new.what)
			 : "memory");
	return swapped;
}

/// Likewise. On x86 the collector sees this store after the event's.
static inline bool advance_head(struct ring *ring, uint64_t head, uint32_t count)
{
	bool swapped;
	uint64_t next = head + count;
	__asm__ volatile("cmpxchg %3, %1"
			 : "=@ccz"(swapped), "+m"(ring->head), "+a"(head)
			 : "r"(next)
			 : "memory");
	return swapped;
}

/// One attempt to append an event. It fails if the thread has no ring, has reached its limit, or
/// was overtaken by a signal handler. `by_tsc` is `ticks_are_tsc`: where the compiler knows it to
/// be true, no registers go to a system call.
static inline __attribute__((always_inline)) bool ring_try_record(uint32_t code, uint64_t operand,
								  bool by_tsc)
{
	if (!ring_is_claimed())
		return false;
	struct ring *ring = this_thread.ring;
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
	struct wire_event *slot = &this_thread.events[head & this_thread.index_mask];
	struct wire_event stale = *slot;
	atomic_signal_fence(memory_order_seq_cst);
	if (head >= this_thread.limit ||
	    head != atomic_load_explicit(&ring->head, memory_order_acquire))
		return false;
	// A handler that runs from here on takes this slot, so one of the swaps fails.
	struct wire_event event = {.ticks = session_read_ticks(by_tsc),
				   .what = wire_pack(code, operand)};
	return swap_event(slot, stale, event) && advance_head(ring, head, 1);
}
