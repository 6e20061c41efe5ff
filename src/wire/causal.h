/// The memory that `hotseat causal` shares with every process of the program. It is large, but only
/// the pages that are used exist. A process can write to all of it, so hotseat checks each index.
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/// Holds the id of the System V segment, a colon, and how many seccomp filters hotseat is under.
#define CAUSAL_VARIABLE "HOTSEAT_CAUSAL"
#define CAUSAL_PRELOADED_LIBRARY "libhotseat-causal.so"
#define CAUSAL_MAGIC UINT64_C(0x316c617375616368)
/// No divisor of a round time, so that ticks do not keep step with the program's own rhythm.
#define CAUSAL_TICK_NS UINT64_C(251003)

enum {
	/// The C libraries keep this signal for themselves, and Go leaves it to them. So programs
	/// cannot block, ignore, handle or wait for it.
	CAUSAL_SIGNAL = 32,

	CAUSAL_FACTOR_ONE = 1 << 10,
	CAUSAL_MAX_FACTOR = 20,

	CAUSAL_MAX_LINES = 1 << 21,
	CAUSAL_MAX_RANGES = 1 << 22,
	CAUSAL_MAX_MODULES = 1 << 12,
	CAUSAL_MAX_PROCESSES = 1 << 10,
	/// In one process.
	CAUSAL_MAX_MAPPINGS = 1 << 9,
	CAUSAL_MAX_THREADS = 1 << 15,
	CAUSAL_MAX_POINTS = 256,
	CAUSAL_NAME_BYTES = 512,
	CAUSAL_RULE_SLOTS = 1 << 19,
	CAUSAL_RULE_PROBES = 16,
	CAUSAL_REQUEST_SLOTS = 1 << 10,
	CAUSAL_WITHDRAWAL_SLOTS = 64,
	CAUSAL_WELCOME_SLOTS = 1 << 10,
	CAUSAL_CACHE_LINE_BYTES = 64,

	/// An injected runtime has this much memory: its code, its data, and a stack at the end.
	CAUSAL_INJECTED_BYTES = (64 + 8192) * 1024,
	/// Of the stack that the runtime gives a thread for signals. The program's handlers may ask
	/// for it too.
	CAUSAL_SIGNAL_STACK_BYTES = 8192 * 1024,
};

/// Where a tick was.
enum causal_place {
	/// In a line in scope, or in something that it called.
	CAUSAL_IN_SCOPE,
	/// The stack has no such line.
	CAUSAL_OUT_OF_SCOPE,
	/// The stack could not be followed, as a rule because hotseat had not yet read some code.
	CAUSAL_UNRESOLVED,
	/// In the kernel, or before the thread's first tick. It is no line's, and is slowed
	/// afterwards.
	CAUSAL_IN_KERNEL,
	CAUSAL_PLACE_COUNT,
};

struct causal_window {
	/// In units of 1 / CAUSAL_FACTOR_ONE.
	_Atomic uint32_t marked_factor;
	_Atomic uint32_t other_factor;
	/// For each line, whether it is marked.
	_Atomic bool marks[CAUSAL_MAX_LINES];
};

/// Its index is hotseat's descriptor of its perf event, which the kernel sends along with a tick.
/// hotseat prepares it, and from then on only its thread writes to it.
struct causal_thread {
	alignas(CAUSAL_CACHE_LINE_BYTES) uint32_t process;
	/// The window in which `debt` arose.
	uint32_t window_serial;
	/// The thread's CPU time at its last tick, or at the end of that tick's delay. 0 if it had
	/// none, or if there has been a break in them.
	uint64_t tick_cpu_ns;
	/// By how much delays have overrun.
	uint64_t overrun_ns;
	/// What its last tick added to `debt`.
	int64_t last_charge;
	/// It is in its last delay, outside the handler.
	bool is_settling_up;
	/// Delay that is due, in units of 1 / CAUSAL_FACTOR_ONE of a tick.
	int64_t debt;
	/// The last line in which a tick found it just back from the kernel, plus 1; or 0.
	uint32_t kernel_line;
	/// How many of the event's signals have arrived.
	_Atomic uint64_t signals;
	_Atomic uint64_t ticks[CAUSAL_PLACE_COUNT];
	_Atomic uint64_t marked_ticks;
	_Atomic uint64_t delay_ticks;
};

struct causal_mapping {
	/// Run-time addresses.
	uint64_t start;
	uint64_t end;
	uint64_t load_bias;
	uint32_t module;
};

struct causal_process {
	/// All its modules are known to have no lines, so its stacks need not be followed.
	_Atomic bool is_out_of_scope;
	/// Odd while hotseat changes the rest.
	_Atomic uint32_t revision;
	uint32_t mapping_count;
	/// In order of address.
	struct causal_mapping mappings[CAUSAL_MAX_MAPPINGS];
};

/// Of a module's own addresses. `end` is exclusive.
struct causal_range {
	uint32_t start;
	uint32_t end;
	uint32_t line;
};

struct causal_module {
	/// Set once the ranges are there. They are in order of address.
	_Atomic bool has_ranges;
	uint32_t first_range;
	uint32_t range_count;
};

enum causal_rule_kind {
	CAUSAL_RULE_NONE,
	CAUSAL_RULE_ROOT,
	/// The frame ends at that register plus `frame_bytes`, with the return address.
	CAUSAL_RULE_FROM_RSP,
	CAUSAL_RULE_FROM_RBP,
	/// Its end is stored there: it has aligned the stack anew. rbp points at the caller's.
	CAUSAL_RULE_THROUGH_RBP,
};

enum {
	CAUSAL_REGISTER_SAME = 0,
	CAUSAL_REGISTER_LOST = UINT8_MAX,
};

/// How to get from one address to its caller. It never changes once it has a key.
struct causal_rule {
	_Atomic uint64_t key;
	int32_t frame_bytes;
	/// An enum causal_rule_kind.
	uint8_t kind;
	/// How many words below the frame's end the caller's rbp is, or a CAUSAL_REGISTER
	/// value.
	uint8_t rbp_slot;
	/// The instruction before this one is `pause`: the thread is waiting for another.
	bool is_spinning;
};

enum {
	CAUSAL_KEY_MODULE_SHIFT = 48
};

/// Never 0. `resume_vaddr` is the module's own address of the next instruction to run.
static inline uint64_t causal_rule_key(uint32_t module, uint64_t resume_vaddr, bool in_call)
{
	return (uint64_t)(module + 1) << CAUSAL_KEY_MODULE_SHIFT | resume_vaddr << 1 | in_call;
}

static inline uint32_t causal_key_hash(uint64_t key)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(key * golden_ratio >> 40);
}

/// Laid out as coz.h wants it.
struct causal_counter {
	_Atomic uint64_t count;
	uint64_t backoff;
};

enum {
	/// A point's `balance` has the number in flight in this many low bits, with a sign.
	CAUSAL_IN_FLIGHT_BITS = 22,
	/// The others are the sum of the departures' times less that of the arrivals', in cycles of
	/// the time-stamp counter shifted by this.
	CAUSAL_CYCLE_SHIFT = 7,
};

struct causal_point {
	alignas(CAUSAL_CACHE_LINE_BYTES) struct causal_counter visits;
	struct causal_counter arrivals;
	struct causal_counter departures;
	_Atomic uint64_t balance;
	/// Some arrivals or departures are counted without `balance`.
	_Atomic bool is_untimed;
	/// Set once `name` is there. A longer name is cut.
	_Atomic bool has_name;
	char name[CAUSAL_NAME_BYTES];
};

/// What a process is about to do, after which a tick might harm it.
enum causal_hazard {
	CAUSAL_NO_HAZARD,
	CAUSAL_TAKES_SIGNAL,
	CAUSAL_CONFINES_ITSELF,
	CAUSAL_LIMITS_SIGNALS,
	CAUSAL_SMALL_SIGNAL_STACK,
	CAUSAL_BLOCKS_SIGNAL,
	CAUSAL_OWN_STACKS,
	CAUSAL_HAZARD_COUNT,
};

enum {
	CAUSAL_HAZARD_SHIFT = 32,
	CAUSAL_WELCOME_SHIFT = 32,
};

struct causal_session {
	uint64_t magic;
	/// Of the time-stamp counter.
	uint64_t cycles_per_tick;
	/// When hotseat last looked at this, by CLOCK_MONOTONIC. 0 once it has finished.
	_Atomic uint64_t served_ns;
	/// A process's hazard above its own id. hotseat ends its ticks, and then clears the slot.
	_Atomic uint64_t withdrawals[CAUSAL_WITHDRAWAL_SLOTS];
	/// The index of a thread whose ticks have started, above its id. It is at that id, modulo
	/// the size.
	_Atomic uint64_t welcomes[CAUSAL_WELCOME_SLOTS];

	/// The window in force is the one at this modulo 2.
	_Atomic uint32_t window_serial;
	struct causal_window windows[2];

	/// The hash of each point's name, or 0. A name takes the first free place.
	_Atomic uint64_t point_hashes[CAUSAL_MAX_POINTS];
	/// The last takes the visits of all names that found no place.
	struct causal_point points[CAUSAL_MAX_POINTS + 1];

	struct causal_thread threads[CAUSAL_MAX_THREADS];
	struct causal_process processes[CAUSAL_MAX_PROCESSES];
	struct causal_module modules[CAUSAL_MAX_MODULES];
	struct causal_range ranges[CAUSAL_MAX_RANGES];

	_Atomic uint64_t line_ticks[CAUSAL_MAX_LINES];
	/// Ticks in the kernel, by their thread's `kernel_line`.
	_Atomic uint64_t line_kernel_ticks[CAUSAL_MAX_LINES];
	/// For the lines that have had a tick, the range in which the first fell, plus 1.
	_Atomic uint32_t seen_count;
	_Atomic uint32_t seen_ranges[CAUSAL_MAX_LINES];

	/// A hash table with linear probing, which only hotseat writes to.
	struct causal_rule rules[CAUSAL_RULE_SLOTS];
	/// The keys of rules that were missed, each at its hash. One that is overwritten comes
	/// again.
	_Atomic uint64_t requests[CAUSAL_REQUEST_SLOTS];
};
