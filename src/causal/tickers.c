#include "causal/tickers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/perf_event.h"
#include "target/proc.h"

enum {
	/// A thread's credit grows with the ticks that it has had, as most threads of a large
	/// program sleep and would only hoard it.
	LEAST_CREDIT = 2,
	FIRST_CREDIT = 128,
	FULL_CREDIT = 1024,
	/// A new thread gets this part of an even share, and none more than this part of what is
	/// left.
	CREDIT_SHARES = 8,
	/// The rest of the user's queue of signals is left to the user.
	QUEUE_SHARES = 2,
	LARGEST_QUEUE = 1 << 24,
};

#define SILENCE_NS (100 * NS_PER_MS)

static struct perf_event_attr tick_attribute(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = CAUSAL_TICK_NS,
		.disabled = true,
		// A signal that is raised in the kernel would interrupt a system call.
		.exclude_kernel = true,
		.exclude_hv = true,
		// The next program has no handler yet.
		.remove_on_exec = true,
	};
}

struct error *tickers_check(void)
{
	struct perf_event_attr attribute = tick_attribute();
	AUTO(fd_close) int fd = perf_open(&attribute, 0, -1);
	if (fd < 0 && errno == EINVAL)
		return error_hint(error_new("this kernel cannot end a perf event at an exec"),
				  "causal profiling takes Linux 5.13 or later");
	if (fd < 0)
		return perf_open_error(event_cpu_time());
	// There the signal comes from a thread of the kernel's, at any later time.
	if (access("/sys/kernel/realtime", F_OK) == 0)
		return error_hint(
			error_new("on a real-time kernel, ticks would interrupt system calls"),
			"use a kernel without PREEMPT_RT");
	long highest_hz;
	if (proc_setting("kernel/perf_event_max_sample_rate", &highest_hz) &&
	    (uint64_t)highest_hz < NS_PER_S / CAUSAL_TICK_NS)
		return error_hint(
			error_new("the kernel allows at most %ld samples a second", highest_hz),
			"`sudo sysctl kernel.perf_event_max_sample_rate=10000` allows enough");
	return NULL;
}

bool thread_catches_ticks(pid_t tid)
{
	return proc_status_has_signal(tid, "SigCgt", CAUSAL_SIGNAL);
}

static void lower_credit_limit(struct tickers *tickers, pid_t pid)
{
	struct rlimit limit;
	if (prlimit(pid, RLIMIT_SIGPENDING, NULL, &limit) != 0)
		getrlimit(RLIMIT_SIGPENDING, &limit);
	uint64_t share = MIN(limit.rlim_cur, LARGEST_QUEUE) / QUEUE_SHARES;
	if (!tickers->has_credit_limit || share < tickers->credit_limit)
		tickers->credit_limit = share;
	tickers->has_credit_limit = true;
}

static uint64_t due_credit(const struct tickers *tickers, const struct ticker *ticker)
{
	uint64_t first = tickers->credit_limit / MAX(tickers->live.count, 1) / CREDIT_SHARES;
	uint64_t earned = MAX(MIN(first, FIRST_CREDIT), MIN(ticker->settled, FULL_CREDIT));
	uint64_t others = tickers->credit_out - (ticker->granted - ticker->settled);
	uint64_t left = tickers->credit_limit - MIN(others, tickers->credit_limit);
	return MIN(MAX(MIN(earned, left / CREDIT_SHARES), LEAST_CREDIT), left);
}

/// Brings the unused credit up to what is due, if a good part of that is missing.
static void grant(struct tickers *tickers, struct ticker *ticker)
{
	uint64_t unused = ticker->granted - ticker->settled;
	uint64_t wanted = due_credit(tickers, ticker);
	// An amount of 0 would mean no limit.
	if (unused >= wanted - wanted / 4 ||
	    ioctl(ticker->fd, PERF_EVENT_IOC_REFRESH, wanted - unused) != 0)
		return;
	ticker->granted += wanted - unused;
	tickers->credit_out += wanted - unused;
}

static bool aim_at_thread(int fd, pid_t tid)
{
	struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = tid};
	return fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, CAUSAL_SIGNAL) == 0 &&
	       fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

struct error *tickers_start(struct tickers *tickers, pid_t pid, pid_t tid, uint32_t process)
{
	struct perf_event_attr attribute = tick_attribute();
	AUTO(fd_close) int fd = perf_open(&attribute, tid, -1);
	if (fd >= CAUSAL_MAX_THREADS)
		errno = EMFILE;
	if (fd < 0 || fd >= CAUSAL_MAX_THREADS || !aim_at_thread(fd, tid))
		return errno == ESRCH ? NULL : error_errno("cannot send ticks to a thread");
	// An exec before this check has taken the handler away, and one after it ends the event.
	if (!thread_catches_ticks(tid))
		return NULL;

	struct causal_thread *thread = &tickers->session->threads[fd];
	memset(thread, 0, sizeof(*thread));
	thread->process = process;
	index_map_put(&tickers->by_tid, (uint64_t)tid, (uint32_t)tickers->live.count);
	VEC_PUSH(&tickers->live,
		 (struct ticker){.pid = pid, .tid = tid, .fd = fd, .checked_ns = clock_now_ns()});
	fd = -1;
	lower_credit_limit(tickers, pid);
	grant(tickers, &VEC_LAST(&tickers->live));
	if (VEC_LAST(&tickers->live).granted == 0)
		return error_hint(
			error_new("the limit on pending signals leaves no room for ticks"),
			"raise `ulimit -i`");
	tickers->session->welcomes[tid % CAUSAL_WELCOME_SLOTS] =
		(uint64_t)VEC_LAST(&tickers->live).fd << CAUSAL_WELCOME_SHIFT | (uint32_t)tid;
	return NULL;
}

bool tickers_has(const struct tickers *tickers, pid_t tid)
{
	return index_map_get(&tickers->by_tid, (uint64_t)tid) != NO_INDEX;
}

static void add_thread(struct tick_totals *totals, const struct causal_thread *thread)
{
	for (size_t place = 0; place < CAUSAL_PLACE_COUNT; place++)
		totals->ticks[place] += thread->ticks[place];
	totals->marked_ticks += thread->marked_ticks;
	totals->delay_ticks += thread->delay_ticks;
	totals->thread_count++;
}

void tickers_stop(struct tickers *tickers, pid_t tid)
{
	uint32_t index = index_map_take(&tickers->by_tid, (uint64_t)tid);
	if (index == NO_INDEX)
		return;
	struct ticker *ticker = &tickers->live.items[index];
	// Closing alone would not do while a child of ours is between its fork and its exec.
	ioctl(ticker->fd, PERF_EVENT_IOC_DISABLE, 0);
	add_thread(&tickers->retired, &tickers->session->threads[ticker->fd]);
	tickers->credit_out -= ticker->granted - ticker->settled;
	fd_close(&ticker->fd);

	*ticker = tickers->live.items[--tickers->live.count];
	if (index < tickers->live.count)
		index_map_put(&tickers->by_tid, (uint64_t)ticker->tid, index);
}

void tickers_stop_process(struct tickers *tickers, pid_t pid)
{
	for (size_t i = tickers->live.count; i-- > 0;)
		if (tickers->live.items[i].pid == pid)
			tickers_stop(tickers, tickers->live.items[i].tid);
}

/// A silent thread is asleep or in the kernel as a rule. But its event may also have fired until
/// its credit was gone, which shows in that its time has stopped while the thread's has not.
static bool has_run_dry(struct ticker *ticker)
{
	struct thread_activity activity;
	uint64_t counted_ns;
	if (read(ticker->fd, &counted_ns, sizeof(counted_ns)) != sizeof(counted_ns))
		return false;
	bool has_stood_still = counted_ns == ticker->counted_ns;
	ticker->counted_ns = counted_ns;
	uint64_t unused = ticker->granted - ticker->settled;
	if (!has_stood_still || counted_ns < ticker->granted * CAUSAL_TICK_NS || unused == 0 ||
	    !proc_thread_activity(ticker->tid, &activity)) {
		ticker->silent_cpu_ns = 0;
		return false;
	}
	if (ticker->silent_cpu_ns == 0)
		ticker->silent_cpu_ns = activity.cpu_ns;
	return activity.cpu_ns > ticker->silent_cpu_ns + FIRST_CREDIT * CAUSAL_TICK_NS;
}

/// The C library's thread for timers waits for the signal, and so leaves none pending. But a
/// handler would take those of all threads.
static bool blocks_signal(const struct tickers *tickers, const struct ticker *ticker)
{
	VEC_FOREACH(other, &tickers->live)
		if (other->pid == ticker->pid && other->heard_ns + SILENCE_NS > ticker->checked_ns)
			return true;
	return proc_status_has_signal(ticker->tid, "SigPnd", CAUSAL_SIGNAL);
}

void tickers_renew(struct tickers *tickers, deaf_thread_list *deaf)
{
	uint64_t now_ns = clock_now_ns();
	VEC_FOREACH(ticker, &tickers->live) {
		uint64_t signals = tickers->session->threads[ticker->fd].signals;
		if (signals > ticker->settled && signals <= ticker->granted) {
			tickers->credit_out -= signals - ticker->settled;
			ticker->settled = signals;
			ticker->heard_ns = now_ns;
			grant(tickers, ticker);
		} else if (ticker->granted == ticker->settled) {
			grant(tickers, ticker);
		} else if (now_ns - MAX(ticker->heard_ns, ticker->checked_ns) > SILENCE_NS) {
			ticker->checked_ns = now_ns;
			if (has_run_dry(ticker))
				VEC_PUSH(deaf,
					 (struct deaf_thread){ticker->pid,
							      blocks_signal(tickers, ticker)});
		}
	}
}

struct tick_totals tickers_totals(const struct tickers *tickers)
{
	struct tick_totals totals = tickers->retired;
	VEC_FOREACH(ticker, &tickers->live)
		add_thread(&totals, &tickers->session->threads[ticker->fd]);
	return totals;
}

void tickers_release(struct tickers *tickers)
{
	while (tickers->live.count > 0)
		tickers_stop(tickers, VEC_LAST(&tickers->live).tid);
	vec_release(&tickers->live);
	index_map_release(&tickers->by_tid);
	*tickers = (struct tickers){.session = tickers->session, .retired = tickers->retired};
}
