#include "ring.h"

#include <sys/param.h>
#include <sys/prctl.h>

#include "counters.h"

/// No process has this id, and neither has a forked child before it gets one.
#define NO_PROCESS UINT32_MAX
/// If hotseat is killed, a waiting thread notices within this time.
#define LONGEST_SLEEP_NS (NS_PER_S / 4)

enum {
	CLAIM_BACKOFF_EVENTS = 4096
};

_Thread_local struct thread_state this_thread = {.process_id = NO_PROCESS};

/// Where this process has attached each block. Forked children inherit them.
static struct wire_event *_Atomic blocks[MAX_RING_BLOCKS];

static struct wire_event *attach_block(uint32_t index)
{
	if (blocks[index])
		return blocks[index];
	struct wire_event *block = kernel_attach(session->block_segments[index]);
	if (!block)
		return NULL;

	size_t size = (size_t)RINGS_PER_BLOCK * session->ring_events * sizeof(*block);
	KERNEL_CALL(SYS_madvise, block, size, MADV_DONTDUMP);
	struct wire_event *none = NULL;
	if (!atomic_compare_exchange_strong(&blocks[index], &none, block))
		KERNEL_CALL(SYS_shmdt, block);
	return blocks[index];
}

void ring_enrol_process(void)
{
	attach_block(0);
}

bool ring_process_is_enrolled(void)
{
	return blocks[0] != NULL;
}

static bool may_wait(uint64_t waited_ns)
{
	return !this_thread.dropping && session_is_open() && waited_ns < session->max_wait_ns;
}

/// Thousands of threads that all looked up every few milliseconds would leave the collector, for
/// which they wait, no CPU. So each sleep is as long as the wait has been.
static uint64_t wait_longer(_Atomic uint32_t *word, uint32_t expected, uint64_t waited_ns)
{
	uint64_t sleep_ns = MIN(MAX(waited_ns, KERNEL_SHORT_WAIT_NS), LONGEST_SLEEP_NS);
	return kernel_wait_for(word, expected, MIN(sleep_ns, session->max_wait_ns - waited_ns));
}

/// Returns the index of the ring that was taken, or MAX_RINGS.
static uint32_t take_free_ring(void)
{
	for (uint64_t waited_ns = 0;;) {
		uint32_t supply = session->ring_supply;
		for (uint32_t i = 0; i < session->ring_count; i++) {
			_Atomic uint32_t *state = &session->rings[i].state;
			uint32_t free = RING_FREE;
			if (*state == free &&
			    atomic_compare_exchange_strong(state, &free, RING_CLAIMED))
				return i;
		}
		session_ring_doorbell();
		if (session->rings_exhausted || !may_wait(waited_ns))
			return MAX_RINGS;
		waited_ns += wait_longer(&session->ring_supply, supply, waited_ns);
	}
}

static void describe_thread(struct ring *ring)
{
	ring->pid = KERNEL_CALL(SYS_getpid);
	ring->tid = KERNEL_CALL(SYS_gettid);
	ring->forked = session_process_is_forked() && ring->tid == ring->pid;
	ring->foreign = session_process_is_foreign();
	KERNEL_CALL(SYS_prctl, PR_GET_NAME, ring->name);
	for (size_t i = 0; i < PROGRAM_NAME_BYTES; i++)
		ring->program[i] = program_name[i];
}

static void record_signal_stack(void)
{
	ring_record(WIRE_SIGNAL_STACK_START, this_thread.signal_stack_start);
	ring_record(WIRE_SIGNAL_STACK_END, this_thread.signal_stack_end);
}

/// Or its pages' faults would be counted against the program's calls.
static void touch_ring(void)
{
	for (size_t i = 0; i < session->ring_events; i += PAGE_BYTES / sizeof(struct wire_event))
		((volatile struct wire_event *)this_thread.events)[i].ticks = 0;
}

static bool claim_ring_unsignalled(void)
{
	uint32_t index = take_free_ring();
	if (index == MAX_RINGS)
		return false;
	struct ring *ring = &session->rings[index];
	struct wire_event *block = attach_block(index / RINGS_PER_BLOCK);
	if (!block) {
		ring->state = RING_FREE;
		return false;
	}

	this_thread.ring = ring;
	this_thread.events = block + (size_t)(index % RINGS_PER_BLOCK) * session->ring_events;
	this_thread.index_mask = session->ring_events - 1;
	this_thread.limit = ring->head + session->ring_events / 2;
	this_thread.process_id = session_process_id();
	describe_thread(ring);
	if (counters_are_on())
		touch_ring();
	ring->state = RING_LIVE;
	if (this_thread.signal_stack_end)
		record_signal_stack();
	return true;
}

static bool claim_ring(void)
{
	// A child of vfork() must not claim a ring in its own name, for its parent to go on with.
	if (this_thread.vfork_stack_pointer)
		return false;
	if (this_thread.claim_backoff > 0) {
		this_thread.claim_backoff--;
		return false;
	}

	uint64_t blocked = kernel_block_signals();
	bool claimed = ring_is_claimed() || claim_ring_unsignalled();
	kernel_restore_signals(blocked);
	if (!claimed)
		this_thread.claim_backoff = CLAIM_BACKOFF_EVENTS;
	return claimed;
}

/// A quarter of the ring, so that a thread does not come back after every few events.
static bool has_room(const struct ring *ring)
{
	uint64_t head = ring->head;
	return head <= ring->tail + session->ring_events - session->ring_events / 4;
}

static bool wait_for_room(struct ring *ring)
{
	if (this_thread.dropping)
		return has_room(ring);

	uint64_t start_ticks = session_ticks();
	session_ring_doorbell();
	if (has_room(ring))
		return true;
	for (uint64_t waited_ns = 0; may_wait(waited_ns);) {
		ring->waiting = true;
		if (has_room(ring))
			break;
		waited_ns += wait_longer(&ring->waiting, true, waited_ns);
	}
	session->stall_ticks += session_ticks() - start_ticks;
	return has_room(ring);
}

static void set_dropping(bool dropping)
{
	this_thread.dropping = dropping;
	if (ring_is_claimed())
		this_thread.ring->dropping = dropping;
}

static bool make_room(void)
{
	uint64_t start_ticks = session_ticks();
	if (!(ring_is_claimed() ? wait_for_room(this_thread.ring) : claim_ring())) {
		set_dropping(true);
		this_thread.limit = 0;
		session->lost_events++;
		return false;
	}

	// Come back half way at the latest, to wake the collector while there is still room.
	uint64_t full = this_thread.ring->tail + session->ring_events;
	uint64_t half_way = this_thread.ring->head + session->ring_events / 2;
	this_thread.limit = half_way < full ? half_way : full;
	if (this_thread.dropping)
		set_dropping(!ring_try_record(WIRE_GAP, 0, ticks_are_tsc));
	ring_try_record(WIRE_OWN_TIME, session_ticks() - start_ticks, ticks_are_tsc);
	return true;
}

bool ring_make_room(void)
{
	if (!session_is_open())
		return false;
	if (!counters_are_on() || this_thread.dropping)
		return make_room();
	uint64_t readings[MAX_COUNTERS];
	counters_read(readings);
	bool made_room = make_room();
	counters_discount_since(readings);
	return made_room;
}

bool ring_is_borrowed(void)
{
	return this_thread.vfork_stack_pointer && ring_is_claimed() &&
	       this_thread.ring->pid != KERNEL_CALL(SYS_getpid);
}

static void record_counters_at(uint64_t ticks)
{
	if (!counters_are_on() || !session_is_open() || this_thread.dropping || ring_is_borrowed())
		return;
	uint64_t readings[MAX_COUNTERS];
	counters_read(readings);
	ring_record_payload(PAYLOAD_COUNTERS, readings, session->counters.count, ticks);
}

void ring_record_counters(void)
{
	record_counters_at(TICKS_NOW);
}

static bool begins_or_ends_calls(uint32_t code)
{
	return code >= WIRE_FIRST_SITE || code == WIRE_RETURN || code == WIRE_UNWIND ||
	       code == WIRE_LONGJMP || code == WIRE_REGION_OPEN || code == WIRE_REGION_CLOSE;
}

/// After a failed attempt to append `count` events. Returns false if they have to be dropped.
static bool prepare_to_retry(uint32_t count)
{
	bool was_overtaken =
		ring_is_claimed() && this_thread.ring->head + count <= this_thread.limit;
	return was_overtaken || ring_make_room();
}

bool ring_record(uint32_t code, uint64_t operand)
{
	if (counters_are_on() && begins_or_ends_calls(code))
		ring_record_counters();
	while (!ring_try_record(code, operand, ticks_are_tsc))
		if (!prepare_to_retry(1))
			return false;
	return true;
}

/// Like ring_try_record(), slot by slot. Only the last step makes the events visible.
static bool try_record_run(const uint64_t *values, uint32_t count, struct wire_event last)
{
	if (!ring_is_claimed())
		return false;
	struct ring *ring = this_thread.ring;
	uint64_t head = ring->head;
	if (head + count >= this_thread.limit)
		return false;

	uint64_t ticks = session_ticks();
	if (last.ticks == TICKS_NOW)
		last.ticks = ticks;
	for (uint32_t i = 0; i <= count; i++) {
		struct wire_event *slot = &this_thread.events[(head + i) & this_thread.index_mask];
		struct wire_event stale = *slot;
		atomic_signal_fence(memory_order_seq_cst);
		// With the time as its operand, a handler's value never looks like the stale one.
		struct wire_event event =
			i < count ? (struct wire_event){values[i], wire_pack(WIRE_VALUE, ticks)}
				  : last;
		if (head != ring->head || !swap_event(slot, stale, event))
			return false;
	}
	return advance_head(ring, head, count + 1);
}

static bool record_run(const uint64_t *values, uint32_t count, struct wire_event last)
{
	while (!try_record_run(values, count, last))
		if (!prepare_to_retry(count + 1))
			return false;
	return true;
}

bool ring_record_payload(enum payload_kind kind, const uint64_t *values, uint32_t count,
			 uint64_t ticks)
{
	return record_run(values, count,
			  (struct wire_event){ticks, wire_pack_number(WIRE_PAYLOAD, kind)});
}

bool ring_record_earlier(uint32_t code, uint32_t region, uint64_t ticks)
{
	record_counters_at(ticks);
	return record_run(NULL, 0, (struct wire_event){ticks, wire_pack_number(code, region)});
}

void ring_await_collector(void)
{
	if (!ring_is_claimed())
		return;
	uint64_t start_ticks = session_ticks();
	struct ring *ring = this_thread.ring;
	uint64_t head = ring->head;
	for (uint64_t waited_ns = 0; ring->tail < head && may_wait(waited_ns);) {
		ring->waiting = true;
		session_ring_doorbell();
		waited_ns += wait_longer(&ring->waiting, true, waited_ns);
	}
	ring_note_own_time(start_ticks);
}

void ring_note_own_time(uint64_t start_ticks)
{
	if (ring_is_claimed())
		ring_record(WIRE_OWN_TIME, session_ticks() - start_ticks);
}

void ring_note_signal_stack(uintptr_t start, uintptr_t end)
{
	this_thread.signal_stack_start = start;
	this_thread.signal_stack_end = end;
	if (ring_is_claimed())
		record_signal_stack();
}
