#include "target/process_pause.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/memory_map.h"
#include "target/proc.h"
#include "target/process_traits.h"
#include "target/scheduling.h"
#include "target/short_transfer.h"
#include "target/thread_kind.h"
#include "target/timed_wait.h"

/// A thread's end is not always announced.
#define LOOK_AGAIN_NS NS_PER_MS
/// For a thread that was asked to stop, and is stuck in the kernel.
#define LAST_PATIENCE_NS (5 * NS_PER_S)
#define ADDRESSEE_PATIENCE_NS (200 * NS_PER_MS)
#define SIGNAL_PATIENCE_NS (2 * NS_PER_MS)
#define SHORT_NAP_NS (50 * NS_PER_US)
#define REAPING_PERIOD_NS (20 * NS_PER_MS)
enum {
	TRANSFER_POLL_MS = 5
};

typedef VEC(struct short_transfer) transfer_list;

/// A thread of ours that makes one pause. When it ends, the kernel resumes the threads that it
/// still has in one step. One at a time, the first to run again would take the processor from it.
struct tracer {
	const struct pause_request *request;
	struct process_pause pause;
	/// Has the threads that were looked at as keys.
	struct index_map seen;
	/// Those that were asked to stop and have not yet, the most urgent first.
	pid_list awaited;
	/// Those that were asked too, but are taken as held while the kernel keeps them.
	pid_list detained;
	/// Threads other than the leader may have children, and nothing heeds SIGCHLD. While such a
	/// parent is traced, the end of its child can give an EINTR to any thread that is not.
	bool has_other_parents;
	/// And the leader may be that thread.
	bool leader_is_exposed;
	bool leader_handles_signals;
	bool has_fragile_others;
	/// Empty unless a thread was in a timed wait.
	struct memory_map map;

	/// Posted when the rest is set. The tracer then no longer uses this structure.
	sem_t finished;
	pid_t own_tid;
	enum pause_outcome outcome;
	uint64_t length_ns;
	bool stays;
};

/// Whoever has this lock may count on the threads that others hold to stay stopped. Only those
/// who may trace the process can open the file.
static int lock_process(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/auxv", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	return fd;
}

pid_t pause_foreign_tracer(pid_t tid)
{
	pid_t tracer = (pid_t)proc_status_number(tid, "TracerPid");
	struct task_status status;
	if (!tracer || !proc_task_status(tracer, tracer, &status))
		return 0;
	return strcmp(status.name, PAUSE_TRACER_NAME) == 0 ? 0 : tracer;
}

/// A process that has waited for a child before may have another at any moment.
static bool may_have_other_parents(pid_t leader, const pid_list *threads)
{
	bool has_had_children = proc_stat_number(leader, STAT_CHILD_FAULTS) > 0;
	VEC_FOREACH(tid, threads)
		if (*tid != leader && (has_had_children || proc_may_have_children(*tid)))
			return true;
	return false;
}

static bool is_parent(const struct tracer *tracer, pid_t tid)
{
	return tracer->has_other_parents && proc_may_have_children(tid);
}

/// The leader is left out, and other parents come after the sleepers.
static void sort_threads(struct tracer *tracer, pid_list by_kind[THREAD_KIND_COUNT])
{
	AUTO(vec_release) pid_list parents = {0};
	AUTO(vec_release) pid_list threads = {0};
	pid_t leader = tracer->request->pid;
	proc_list_threads(leader, &threads);
	tracer->has_other_parents =
		proc_disregards_children(leader) && may_have_other_parents(leader, &threads);
	VEC_FOREACH(tid, &threads) {
		struct blocked_thread blocked;
		long system_call = proc_blocked_thread(*tid, &blocked) ? blocked.system_call : -1;
		enum thread_kind kind = thread_kind_of_call(system_call);
		if (timed_wait_is_call(system_call) && tracer->map.regions.count == 0)
			memory_map_read(*tid, &tracer->map);
		if (*tid == leader)
			tracer->leader_is_exposed =
				kind != THREAD_ASLEEP && tracer->has_other_parents;
		else if (is_parent(tracer, *tid))
			VEC_PUSH(&parents, *tid);
		else
			VEC_PUSH(&by_kind[kind], *tid);
	}
	VEC_FOREACH(tid, &parents)
		VEC_PUSH(&by_kind[THREAD_ASLEEP], *tid);
	tracer->leader_handles_signals = proc_handles_signals(leader);
	tracer->has_fragile_others = by_kind[THREAD_FRAGILE].count > 0;
}

static void add_held(struct tracer *tracer, pid_t tid, const struct blocked_thread *blocked)
{
	struct stopped_thread thread = {.tid = tid, .alive = true, .system_call = -1};
	thread.registers.values[UNWIND_RSP] = blocked->stack_pointer;
	thread.registers.values[UNWIND_RIP] = blocked->instruction_pointer;
	thread.registers.known = 1U << UNWIND_RSP | 1U << UNWIND_RIP;
	VEC_PUSH(&tracer->pause.held, thread);
}

static bool add_if_held(struct tracer *tracer, pid_t tid)
{
	struct task_status status;
	struct blocked_thread blocked;
	if (!proc_task_status(tracer->request->pid, tid, &status) || status.state != 't' ||
	    pause_foreign_tracer(tid) || !proc_blocked_thread(tid, &blocked))
		return false;
	add_held(tracer, tid, &blocked);
	return true;
}

static bool ask(struct tracer *tracer, pid_t tid)
{
	if (index_map_get(&tracer->seen, (uint64_t)tid) != NO_INDEX)
		return true;
	index_map_put(&tracer->seen, (uint64_t)tid, 0);
	if (!thread_stop_request(tracer->request->pid, tid))
		return proc_thread_has_ended(tracer->request->pid, tid) || add_if_held(tracer, tid);
	VEC_PUSH(&tracer->awaited, tid);
	return true;
}

static bool ask_all(struct tracer *tracer, const pid_list *threads)
{
	VEC_FOREACH(tid, threads)
		if (!ask(tracer, *tid))
			return false;
	return true;
}

/// Returns false if nothing happened for a while.
static bool await_news(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	struct timespec limit = clock_timespec(LOOK_AGAIN_NS);
	return sigtimedwait(&signals, NULL, &limit) == SIGCHLD;
}

static void collect_stops(struct tracer *tracer, bool looks_for_ends)
{
	size_t kept = 0;
	VEC_FOREACH(tid, &tracer->awaited) {
		struct stopped_thread thread;
		if (thread_stop_find(*tid, &thread)) {
			timed_wait_shorten(&thread, &tracer->map);
			VEC_PUSH(&tracer->pause.threads, thread);
		} else if (!looks_for_ends || !proc_thread_has_ended(tracer->request->pid, *tid)) {
			tracer->awaited.items[kept++] = *tid;
		}
	}
	tracer->awaited.count = kept;
}

/// Threads that go on while the leader or a parent is still traced can be woken for signals that it
/// ignores.
static bool must_stop_first(const struct tracer *tracer, pid_t tid)
{
	return tid == tracer->request->pid ? tracer->has_fragile_others : is_parent(tracer, tid);
}

static bool is_out_of_patience(const struct tracer *tracer)
{
	uint64_t waited_ns = clock_now_ns() - tracer->pause.began_ns;
	if (waited_ns <= tracer->request->patience_ns)
		return false;
	// A thread that is late may be in the middle of becoming a parent.
	bool must_wait = tracer->has_other_parents;
	VEC_FOREACH(tid, &tracer->awaited)
		must_wait = must_wait || must_stop_first(tracer, *tid);
	return !must_wait || waited_ns > ADDRESSEE_PATIENCE_NS;
}

/// A thread that waits for a disk cannot stop. But once asked, it will before it runs any code.
static void pass_over_detained(struct tracer *tracer)
{
	size_t kept = 0;
	VEC_FOREACH(tid, &tracer->awaited) {
		struct task_status status;
		struct blocked_thread blocked;
		if (!must_stop_first(tracer, *tid) &&
		    proc_task_status(tracer->request->pid, *tid, &status) && status.state == 'D' &&
		    proc_blocked_thread(*tid, &blocked) &&
		    call_only_moves_data(blocked.system_call)) {
			add_held(tracer, *tid, &blocked);
			VEC_PUSH(&tracer->detained, *tid);
		} else {
			tracer->awaited.items[kept++] = *tid;
		}
	}
	tracer->awaited.count = kept;
}

static bool await_stops(struct tracer *tracer)
{
	collect_stops(tracer, false);
	while (tracer->awaited.count > 0) {
		if (is_out_of_patience(tracer))
			return false;
		bool is_quiet = !await_news();
		collect_stops(tracer, is_quiet);
		// A thread that is alone keeps no other waiting, and may be needed.
		if (is_quiet && tracer->pause.threads.count > 0)
			pass_over_detained(tracer);
	}
	return true;
}

/// Two kinds of signal can give an EINTR to a thread that has not been asked yet. One that is
/// ignored is queued all the same if its addressee is traced, and one that is handled goes to
/// another thread if its addressee is stopped. So the leader, which is the addressee of all that is
/// sent to the process, is last. But if it is exposed, it is traced before the threads that run.
///
/// Sleepers need a processor in order to stop, so they follow the threads that run.
static enum pause_outcome ask_in_order(struct tracer *tracer,
				       const pid_list by_kind[THREAD_KIND_COUNT])
{
	pid_t leader = tracer->request->pid;
	if (!ask_all(tracer, &by_kind[THREAD_FRAGILE]))
		return PAUSE_DENIED;
	bool has_seized_leader = false;
	if (tracer->leader_is_exposed && tracer->leader_handles_signals)
		has_seized_leader = ptrace(PTRACE_SEIZE, leader, NULL, NULL) == 0;
	else if (tracer->leader_is_exposed && !ask(tracer, leader))
		return PAUSE_DENIED;

	enum pause_outcome outcome = PAUSE_DENIED;
	if (ask_all(tracer, &by_kind[THREAD_RUNNING]))
		outcome = await_stops(tracer) ? PAUSE_DONE : PAUSE_LATE;
	if (outcome == PAUSE_DONE && !ask_all(tracer, &by_kind[THREAD_ASLEEP]))
		outcome = PAUSE_DENIED;

	if (has_seized_leader) {
		ptrace(PTRACE_INTERRUPT, leader, NULL, NULL);
		index_map_put(&tracer->seen, (uint64_t)leader, 0);
		VEC_PUSH(&tracer->awaited, leader);
	}
	return outcome == PAUSE_DONE && !ask(tracer, leader) ? PAUSE_DENIED : outcome;
}

/// A thread may start another until it has stopped, so the list is read until it is the same.
/// It is also counted, as the kernel passes over the thread after one that ends meanwhile.
static enum pause_outcome stop_all(struct tracer *tracer)
{
	pid_list by_kind[THREAD_KIND_COUNT] = {0};
	sort_threads(tracer, by_kind);
	tracer->pause.began_ns = clock_now_ns();
	enum pause_outcome outcome = ask_in_order(tracer, by_kind);
	for (size_t kind = 0; kind < THREAD_KIND_COUNT; kind++)
		vec_release(&by_kind[kind]);
	if (outcome != PAUSE_DONE)
		return outcome;

	AUTO(vec_release) pid_list threads = {0};
	for (;;) {
		if (!await_stops(tracer))
			return PAUSE_LATE;
		size_t seen_before = tracer->seen.count;
		threads.count = 0;
		proc_list_threads(tracer->request->pid, &threads);
		if (!ask_all(tracer, &threads))
			return PAUSE_DENIED;
		if (tracer->seen.count == seen_before &&
		    threads.count >= proc_status_number(tracer->request->pid, "Threads"))
			break;
		if (tracer->awaited.count == 0 && is_out_of_patience(tracer))
			return PAUSE_LATE;
	}
	return tracer->pause.threads.count + tracer->pause.held.count > 0 ? PAUSE_DONE
									  : PAUSE_PROCESS_ENDED;
}

static void take_over_transfers(struct process_pause *pause, transfer_list *transfers)
{
	size_t kept = 0;
	VEC_FOREACH(thread, &pause->threads) {
		struct short_transfer transfer;
		if (short_transfer_begin(thread, &transfer))
			VEC_PUSH(transfers, transfer);
		else
			pause->threads.items[kept++] = *thread;
	}
	pause->threads.count = kept;
}

/// Sets of kinds.
enum {
	SLEEPERS = 1 << THREAD_ASLEEP,
	STURDY_THREADS = SLEEPERS | 1 << THREAD_RUNNING,
	ALL_THREADS = STURDY_THREADS | 1 << THREAD_FRAGILE,
};

/// Resumes the threads of some kinds, or with `only_tid` just that one. Returns how many.
static size_t resume(struct process_pause *pause, unsigned kinds, pid_t only_tid)
{
	size_t kept = 0;
	VEC_FOREACH(thread, &pause->threads) {
		if ((kinds >> thread_kind_of_call(thread->system_call) & 1) &&
		    (!only_tid || thread->tid == only_tid))
			thread_stop_resume(thread);
		else
			pause->threads.items[kept++] = *thread;
	}
	size_t count = pause->threads.count - kept;
	pause->threads.count = kept;
	return count;
}

/// A signal that came during the pause would have gone to the leader. Any other thread that took
/// it would get an EINTR for it.
static void let_leader_take_signals(struct process_pause *pause, pid_t leader)
{
	if (pause->threads.count < 2 || !proc_would_take_shared_signal(leader) ||
	    !resume(pause, ALL_THREADS, leader))
		return;
	uint64_t deadline_ns = clock_now_ns() + SIGNAL_PATIENCE_NS;
	do
		clock_sleep_ns(SHORT_NAP_NS);
	while (proc_would_take_shared_signal(leader) && clock_now_ns() < deadline_ns);
}

/// The reverse of ask_in_order(). Sleepers that are woken together with the threads that run crowd
/// the queue, which upsets the scheduler's accounts for many time slices. Unless `resumes_all`,
/// the rest is left for this thread's end.
static void resume_in_order(struct tracer *tracer, bool resumes_all)
{
	struct process_pause *pause = &tracer->pause;
	pid_t leader = tracer->request->pid;
	let_leader_take_signals(pause, leader);
	if (!tracer->leader_is_exposed)
		resume(pause, ALL_THREADS, leader);
	else if (tracer->leader_handles_signals && resumes_all)
		resume(pause, STURDY_THREADS, leader);
	else if (tracer->leader_handles_signals)
		return;
	if (resume(pause, SLEEPERS, 0) > 0 && pause->threads.count > 0)
		clock_sleep_ns(SHORT_NAP_NS);
	if (!resumes_all)
		return;
	resume(pause, STURDY_THREADS, 0);
	resume(pause, ALL_THREADS, leader);
	resume(pause, ALL_THREADS, 0);
}

/// A request to stop cannot be taken back, and may have left an EINTR to undo.
static void resume_latecomers(struct tracer *tracer, transfer_list *transfers)
{
	uint64_t deadline_ns = clock_now_ns() + LAST_PATIENCE_NS;
	while (tracer->awaited.count > 0 && clock_now_ns() < deadline_ns) {
		collect_stops(tracer, !await_news());
		take_over_transfers(&tracer->pause, transfers);
		resume(&tracer->pause, ALL_THREADS, 0);
	}
}

static void finish_transfers(pid_t pid, transfer_list *transfers)
{
	AUTO(vec_release) VEC(struct pollfd) ends = {0};
	while (transfers->count > 0) {
		size_t kept = 0;
		ends.count = 0;
		VEC_FOREACH(transfer, transfers) {
			if (short_transfer_advance(transfer)) {
				VEC_PUSH(&ends,
					 (struct pollfd){transfer->fd,
							 short_transfer_events(transfer), 0});
				transfers->items[kept++] = *transfer;
				continue;
			}
			AUTO(fd_close) int lock = lock_process(pid);
			short_transfer_end(transfer);
		}
		transfers->count = kept;
		if (kept > 0)
			poll(ends.items, ends.count, TRANSFER_POLL_MS);
	}
}

/// While we wait for a processor, so does the whole process.
static void ask_for_priority(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
		scheduling_ask_for_quick_wakeups();
}

static void *trace(void *context)
{
	struct tracer *tracer = context;
	pid_t pid = tracer->request->pid;
	prctl(PR_SET_NAME, PAUSE_TRACER_NAME);
	ask_for_priority();
	tracer->own_tid = gettid();
	tracer->outcome = stop_all(tracer);
	if (tracer->outcome == PAUSE_DONE)
		tracer->request->run(tracer->request->context, &tracer->pause);

	VEC_FOREACH(tid, &tracer->detained)
		VEC_PUSH(&tracer->awaited, *tid);
	collect_stops(tracer, false);
	AUTO(vec_release) transfer_list transfers = {0};
	take_over_transfers(&tracer->pause, &transfers);
	resume_in_order(tracer, transfers.count > 0 || tracer->awaited.count > 0);
	tracer->length_ns = clock_now_ns() - tracer->pause.began_ns;
	resume_latecomers(tracer, &transfers);

	tracer->stays = transfers.count > 0;
	if (tracer->stays)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
	sem_post(&tracer->finished);
	finish_transfers(pid, &transfers);
	return NULL;
}

/// An exec waits until the tracer has collected the other threads that it ended, and holds a lock
/// meanwhile that the tracer may be waiting for.
static void reap_ended_threads(pid_t pid)
{
	AUTO(vec_release) pid_list threads = {0};
	proc_list_threads(pid, &threads);
	VEC_FOREACH(tid, &threads)
		if (*tid != pid && proc_thread_has_ended(pid, *tid))
			waitpid(*tid, NULL, WNOHANG | __WALL);
}

static void await_tracer(struct tracer *tracer)
{
	for (;;) {
		struct timespec until = clock_timespec(clock_now_ns() + REAPING_PERIOD_NS);
		if (sem_clockwait(&tracer->finished, CLOCK_MONOTONIC, &until) == 0)
			return;
		reap_ended_threads(tracer->request->pid);
	}
}

enum pause_outcome pauser_run(struct pauser *pauser, const struct pause_request *request)
{
	AUTO(fd_close) int lock = lock_process(request->pid);
	struct tracer tracer = {.request = request};
	sem_init(&tracer.finished, 0, 0);
	pthread_t thread;
	if (pthread_create(&thread, NULL, trace, &tracer) != 0)
		return PAUSE_LATE;
	await_tracer(&tracer);

	if (tracer.stays) {
		VEC_PUSH(&pauser->tracers, thread);
	} else {
		// Joining returns a little before the kernel has let go of the traced threads.
		pthread_join(thread, NULL);
		while (tgkill(getpid(), tracer.own_tid, 0) == 0)
			clock_sleep_ns(SHORT_NAP_NS);
	}
	if (tracer.seen.count > 0) {
		pauser->longest_ns = MAX(pauser->longest_ns, tracer.length_ns);
		pauser->count++;
	}
	sem_destroy(&tracer.finished);
	index_map_release(&tracer.seen);
	vec_release(&tracer.awaited);
	vec_release(&tracer.detained);
	memory_map_release(&tracer.map);
	vec_release(&tracer.pause.threads);
	vec_release(&tracer.pause.held);
	return tracer.outcome;
}

void pauser_release(struct pauser *pauser)
{
	VEC_FOREACH(thread, &pauser->tracers)
		pthread_join(*thread, NULL);
	vec_release(&pauser->tracers);
}
