/// Each thread's time, booked as running, waiting for a CPU or blocked. It is told what happened,
/// and reads nothing itself. Times are clock_now_ns()'s.
///
/// Records of switches give running time, and the waiting after a preemption. They do not say when
/// a blocked thread was woken, so the waiting after that comes from readings of the kernel's sum.
#pragma once

#include "sample/observer.h"
#include "sched/slice.h"
#include "sched/timeline.h"

enum {
	/// Further threads share one account once they have ended.
	MOST_ACCOUNTS = 100000
};

enum account_state {
	STATE_RUNNING,
	STATE_WAITING,
	/// Blocked, or woken and waiting.
	STATE_AWAY,
	/// Nothing has been recorded of it yet. It was found runnable, or it was found blocked.
	STATE_FOUND_RUNNABLE,
	STATE_FOUND_BLOCKED,
	/// Another thread has taken its CPU, so the record of its switch or of its end was lost.
	STATE_LOST,
};

/// The kernel's sum of a thread's waiting, as it was at some moment between two times.
struct wait_reading {
	uint64_t earliest_ns;
	uint64_t latest_ns;
	uint64_t waiting_ns;
};

/// Absences that began by blocking, and have ended. They are booked as blocked at first.
struct sleeps {
	uint64_t count;
	uint64_t length_ns;
	/// When the first of them began, and the last ended.
	uint64_t start_ns;
	uint64_t end_ns;
};

/// The waiting that readings have found after wake-ups.
struct wake_waits {
	uint64_t count;
	uint64_t waiting_ns;
	/// The sleeps that it is part of.
	uint64_t length_ns;
	/// The highest mean of one reading.
	uint64_t longest_ns;
};

struct account {
	/// While it is alive the sampler's, and then `last_known`.
	const struct sampled_thread *thread;
	struct sampled_thread last_known;
	/// Its place among the live ones.
	size_t live_index;
	uint64_t start_ns;
	struct sched_counts counts;

	enum account_state state;
	uint64_t since_ns;
	/// The current one, or the last.
	struct slice slice;

	/// A reading waits here until the records have caught up with it.
	bool has_reading;
	struct wait_reading reading;
	/// The kernel's sum less the booked waiting, once that is known.
	bool has_offset;
	int64_t offset_ns;
	/// Those before the first reading, and those after the last.
	struct sleeps early_sleeps;
	struct sleeps recent_sleeps;
	struct wake_waits read_waits;

	/// Where there are no records: the kernel's counts at the last look.
	struct sched_counts looked;
};

struct ledger_cpu {
	/// Who last came to it, unless that thread has ended.
	struct account *comer;
	/// Who last left it by a switch, unless that thread has ended.
	struct account *leaver;
	bool leaver_was_preempted;
	uint64_t left_ns;
	uint64_t running_ns;
};

/// Start with a zeroed one. Nothing is booked before ledger_open() or after ledger_close().
struct ledger {
	uint64_t start_ns;
	uint64_t end_ns;
	/// By the threads' serials. It is NULL for one that has gone into another, or into
	/// `overflow`.
	VEC(struct account *) accounts;
	VEC(struct account *) live;
	VEC(struct ledger_cpu) cpus;
	struct timeline timeline;

	/// The last main thread of a process to have ended, or NULL.
	struct account *ended_leader;

	uint64_t switches;
	/// The handoffs between two threads of one process.
	uint64_t inner_handoffs;
	uint64_t peak_threads;
	struct wake_waits read_waits;
	struct sched_counts overflow;
	uint64_t overflow_threads;
};

void ledger_open(struct ledger *ledger, uint64_t time_ns);
/// Threads that are alive then count as ending at that time.
void ledger_close(struct ledger *ledger, uint64_t time_ns);
void ledger_release(struct ledger *ledger);

/// Threads must begin in the order of their serials. Borrows the thread until it has ended.
struct account *ledger_begin_thread(struct ledger *ledger, const struct sampled_thread *thread,
				    enum account_state state, uint64_t time_ns);
/// For a thread that has just ended only to run another program, and has begun again as `account`.
/// If it ran but briefly before, as between fork and exec, the two get one account.
void ledger_join_programs(struct ledger *ledger, struct account *account);
void ledger_end_thread(struct ledger *ledger, struct account *account, uint64_t time_ns);
static inline struct account *ledger_account(const struct ledger *ledger,
					     const struct sampled_thread *thread)
{
	return ledger->accounts.items[thread->serial];
}

void ledger_take_switch(struct ledger *ledger, struct account *account, int cpu,
			const struct perf_switch *change);

/// Whether a reading would tell something new. The records must have caught up with the last.
bool ledger_wants_reading(struct ledger *ledger, struct account *account);
void ledger_take_reading(struct account *account, struct wait_reading reading);

/// For where there are no records: books all that the thread has done up to now from the kernel's
/// own running and waiting time, and counts of switches and migrations.
void ledger_take_look(struct ledger *ledger, struct account *account,
		      const struct sched_counts *totals, uint64_t time_ns);

/// Of all threads, up to a time that the records have reached.
uint64_t ledger_running_ns(const struct ledger *ledger, uint64_t time_ns);

/// Estimates the waiting that was never read. Call it once, when all threads have ended.
void ledger_settle(struct ledger *ledger);
