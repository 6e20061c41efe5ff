/// The perf events that send the threads their ticks. The descriptors are hotseat's, so the ticks
/// end with it, however it dies.
///
/// The kernel queues the signal for a thread that has blocked it, and where the user's queue is
/// full sends SIGIO, which kills. So an event may fire only as often as it has *credit*, and gets
/// more as its signals arrive.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/index_map.h"
#include "base/vec.h"
#include "wire/causal.h"

struct ticker {
	pid_t pid;
	pid_t tid;
	int fd;
	/// Credit given so far, and the signals that had arrived when it was last renewed.
	uint64_t granted;
	uint64_t settled;
	/// When signals last arrived, and when it was last looked into why none do.
	uint64_t heard_ns;
	uint64_t checked_ns;
	/// At that look: the event's time, and since when in the thread's own it has stood still.
	uint64_t counted_ns;
	uint64_t silent_cpu_ns;
};

struct tick_totals {
	uint64_t ticks[CAUSAL_PLACE_COUNT];
	uint64_t marked_ticks;
	uint64_t delay_ticks;
	uint64_t thread_count;
};

/// Set `session`, and zero the rest.
struct tickers {
	struct causal_session *session;
	/// In no order.
	VEC(struct ticker) live;
	struct index_map by_tid;
	/// Of those that have been stopped.
	struct tick_totals retired;
	/// Credit that has been given and not used, and the most that may be.
	uint64_t credit_out;
	uint64_t credit_limit;
	bool has_credit_limit;
};

/// Says why this machine cannot send ticks, if so.
MUST_CHECK struct error *tickers_check(void);
/// Whether CAUSAL_SIGNAL has a handler in a thread's process.
bool thread_catches_ticks(pid_t tid);

/// `process` is the index in the session's. That the thread has ended or has executed another
/// program is no error.
MUST_CHECK struct error *tickers_start(struct tickers *tickers, pid_t pid, pid_t tid,
				       uint32_t process);
bool tickers_has(const struct tickers *tickers, pid_t tid);
/// Does nothing for a thread that has no ticker.
void tickers_stop(struct tickers *tickers, pid_t tid);
void tickers_stop_process(struct tickers *tickers, pid_t pid);

/// Why a thread runs on without taking its ticks.
struct deaf_thread {
	pid_t pid;
	/// It blocks them or waits for them. Otherwise another handler has taken them.
	bool blocks_signal;
};

typedef VEC(struct deaf_thread) deaf_thread_list;

/// Renews credit. Call it every few milliseconds. It appends to *deaf.
void tickers_renew(struct tickers *tickers, deaf_thread_list *deaf);
struct tick_totals tickers_totals(const struct tickers *tickers);
/// Stops all. The totals stay.
void tickers_release(struct tickers *tickers);
