#include "sched/switch_ring.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/signal_hold.h"
#include "base/statistics.h"
#include "target/perf_event.h"
#include "target/perf_group.h"
#include "target/scheduling.h"

enum {
	CACHE_LINE_BYTES = 64,
	STACK_BYTES = 128 * 1024,
	RECORD_RING_BYTES = 256 * 1024,
	/// Of the first thread, once all have started.
	WARMING_TURNS = 2,
	MIN_TIMED_TURNS = 3,
	/// Where there is no second CPU to be woken from, a timer does it.
	NAP_NS = 20000,
	/// Short enough to be the next timer due, which is what makes it dear to start.
	TIMER_PERIOD_NS = 500000,
	TIMED_SAMPLES = 40,
	SAMPLE_PERIOD_NS = 100000,
	/// Two readings of the clock that are further apart had an interrupt between them.
	INTERRUPTION_NS = 400,
};

enum ring_phase {
	PHASE_WARMING,
	PHASE_TIMING,
	PHASE_DONE,
};

struct ring;

struct runner {
	_Alignas(CACHE_LINE_BYTES) atomic_int may_run;
	struct ring *ring;
	struct runner *successor;
	pthread_t thread;
	struct ring_result result;
};

struct ring {
	struct ring_plan plan;
	/// The second is -1 if only one is allowed.
	int cpus[2];
	struct runner *runners;
	atomic_int has_started;
	atomic_int phase;
	atomic_size_t arrivals;
	/// For the first thread, which changes the phase.
	size_t turns;
	uint64_t start_ns;
	uint64_t elapsed_ns;
	bool has_succeeded;
};

static void let_run(struct runner *runner)
{
	atomic_store(&runner->may_run, 1);
	syscall(SYS_futex, &runner->may_run, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void await_turn(struct runner *runner)
{
	while (!atomic_exchange(&runner->may_run, 0))
		syscall(SYS_futex, &runner->may_run, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
}

/// Threads that yield start all at once: one by one, each would wait for all before it.
static void await_start(struct runner *runner)
{
	atomic_int *has_started = &runner->ring->has_started;
	if (runner->ring->plan.kind != SWITCH_PREEMPTED)
		await_turn(runner);
	while (!atomic_load(has_started))
		syscall(SYS_futex, has_started, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
}

static void start_ring(struct ring *ring)
{
	atomic_store(&ring->has_started, 1);
	syscall(SYS_futex, &ring->has_started, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	let_run(ring->runners);
}

static bool naps(const struct ring *ring)
{
	return ring->plan.kind == SWITCH_TO_IDLE && ring->cpus[1] < 0;
}

static void end_turn(struct runner *runner)
{
	if (runner->ring->plan.kind == SWITCH_PREEMPTED) {
		sched_yield();
	} else if (naps(runner->ring)) {
		clock_sleep_ns(NAP_NS);
	} else {
		let_run(runner->successor);
		await_turn(runner);
	}
}

static void advance_phase(struct ring *ring)
{
	if (atomic_load(&ring->arrivals) < ring->plan.thread_count)
		return;
	ring->turns++;
	if (ring->turns == WARMING_TURNS) {
		ring->start_ns = clock_now_ns();
		atomic_compare_exchange_strong(&ring->phase, &(int){PHASE_WARMING}, PHASE_TIMING);
	} else if (ring->turns >= WARMING_TURNS + MIN_TIMED_TURNS) {
		ring->elapsed_ns = clock_now_ns() - ring->start_ns;
		if (ring->elapsed_ns >= ring->plan.duration_ns)
			atomic_store(&ring->phase, PHASE_DONE);
	}
}

/// Asked at every turn, and so of the cheap clock, which lags by a tick at most.
static bool is_overdue(const struct ring *ring)
{
	return ring->plan.deadline_ns &&
	       clock_read_ns(CLOCK_MONOTONIC_COARSE) >= ring->plan.deadline_ns;
}

static void take_turns(struct runner *runner, enum ring_phase phase)
{
	struct ring *ring = runner->ring;
	while (atomic_load(&ring->phase) == (int)phase) {
		if (is_overdue(ring))
			atomic_store(&ring->phase, PHASE_DONE);
		else if (runner == ring->runners)
			advance_phase(ring);
		if (atomic_load(&ring->phase) == (int)phase)
			end_turn(runner);
	}
}

static struct ring_result read_usage(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return (struct ring_result){clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
				    (uint64_t)usage.ru_nvcsw, (uint64_t)usage.ru_nivcsw, 0};
}

static void pin_to(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static struct perf_event_attr timer_attribute(uint64_t period_ns)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_stack_user = PERF_POINT_STACK_BYTES,
		.sample_regs_user = PERF_SAMPLED_REGISTERS,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = PERF_CLOCK,
	};
}

static void *run_runner(void *argument)
{
	struct runner *runner = argument;
	struct ring *ring = runner->ring;
	if (ring->plan.kind == SWITCH_TO_IDLE && runner != ring->runners)
		pin_to(ring->cpus[1]);
	struct perf_event_attr timer = timer_attribute(TIMER_PERIOD_NS);
	AUTO(fd_close)
	int timer_fd = ring->plan.watch == RING_TIMED ? perf_open(&timer, 0, -1) : -1;
	await_start(runner);
	atomic_fetch_add(&ring->arrivals, 1);
	take_turns(runner, PHASE_WARMING);
	struct ring_result start = read_usage();
	take_turns(runner, PHASE_TIMING);
	struct ring_result end = read_usage();
	runner->result =
		(struct ring_result){end.cpu_ns - start.cpu_ns, end.voluntary - start.voluntary,
				     end.involuntary - start.involuntary, 0};
	// Ending a thread is slow, and would spoil the caches for those that are still being timed.
	if (ring->plan.kind != SWITCH_PREEMPTED || !is_overdue(ring))
		end_turn(runner);
	let_run(runner->successor);
	return NULL;
}

/// Events on the calling thread and those that it starts, as a watched program has them.
struct ring_watcher {
	int fds[2];
	struct perf_ring records[2];
};

static void ring_watcher_release(struct ring_watcher *watcher)
{
	for (size_t i = 0; i < ARRAY_LENGTH(watcher->fds); i++) {
		fd_close(&watcher->fds[i]);
		perf_ring_release(&watcher->records[i]);
	}
}

static bool watch_cpu(struct ring_watcher *watcher, size_t slot, int cpu,
		      struct perf_event_attr attribute)
{
	if (!perf_ring_open(cpu, RECORD_RING_BYTES, RECORD_RING_BYTES, &watcher->records[slot]))
		return false;
	watcher->fds[slot] = perf_open(&attribute, 0, cpu);
	return watcher->fds[slot] >= 0 &&
	       ioctl(watcher->fds[slot], PERF_EVENT_IOC_SET_OUTPUT, watcher->records[slot].fd) == 0;
}

static void *start_runners(void *argument)
{
	struct ring *ring = argument;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	size_t count = 0;
	while (count < ring->plan.thread_count && !is_overdue(ring) &&
	       pthread_create(&ring->runners[count].thread, &attributes, run_runner,
			      &ring->runners[count]) == 0)
		count++;
	pthread_attr_destroy(&attributes);

	ring->has_succeeded = count == ring->plan.thread_count;
	if (!ring->has_succeeded && count > 0) {
		atomic_store(&ring->phase, PHASE_DONE);
		ring->runners[count - 1].successor = ring->runners;
	}
	start_ring(ring);
	while (count > 0)
		pthread_join(ring->runners[--count].thread, NULL);
	return NULL;
}

/// Runs in a thread of its own, which takes no signals and whose settings end with it.
static bool run_apart(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	bool has_started = signal_hold_create_thread(body, argument, &thread) == 0;
	return has_started && pthread_join(thread, NULL) == 0;
}

static void *lead_ring(void *argument)
{
	struct ring *ring = argument;
	pin_to(ring->cpus[0]);
	scheduling_set_slice(0);
	AUTO(ring_watcher_release) struct ring_watcher watcher = {.fds = {-1, -1}};
	struct perf_event_attr records = timer_attribute(0);
	records.config = PERF_COUNT_SW_DUMMY;
	records.inherit = records.context_switch = records.sample_id_all = true;
	for (size_t i = 0; i < ARRAY_LENGTH(ring->cpus); i++)
		if (ring->plan.watch != RING_UNWATCHED && ring->cpus[i] >= 0 &&
		    !watch_cpu(&watcher, i, ring->cpus[i], records))
			return NULL;
	// A program's threads are all children of one that has inherited its events, which lets the
	// kernel pass the events from one to the next without stopping them.
	run_apart(start_runners, ring);
	return NULL;
}

static void choose_cpus(int cpus[2])
{
	cpus[0] = sched_getcpu();
	cpus[1] = -1;
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	for (int distance = 1; distance < CPU_SETSIZE && cpus[1] < 0; distance++)
		if (CPU_ISSET((cpus[0] + distance) % CPU_SETSIZE, &allowed))
			cpus[1] = (cpus[0] + distance) % CPU_SETSIZE;
}

bool switch_ring_run(struct ring_plan plan, struct ring_result *out)
{
	struct ring ring = {.plan = plan};
	choose_cpus(ring.cpus);
	if (plan.kind == SWITCH_TO_IDLE)
		ring.plan.thread_count = naps(&ring) ? 1 : 2;
	size_t count = ring.plan.thread_count;
	AUTO(memory_release)
	struct runner *runners = aligned_alloc(CACHE_LINE_BYTES, count * sizeof(*runners));
	if (!runners)
		return false;
	for (size_t i = 0; i < count; i++)
		runners[i] = (struct runner){.ring = &ring, .successor = &runners[(i + 1) % count]};
	ring.runners = runners;
	if (!run_apart(lead_ring, &ring) || !ring.has_succeeded)
		return false;

	*out = (struct ring_result){.elapsed_ns = ring.elapsed_ns};
	for (size_t i = 0; i < count; i++) {
		out->cpu_ns += runners[i].result.cpu_ns;
		out->voluntary += runners[i].result.voluntary;
		out->involuntary += runners[i].result.involuntary;
	}
	return true;
}

static void *time_samples(void *argument)
{
	int cpu = sched_getcpu();
	pin_to(cpu);
	AUTO(ring_watcher_release) struct ring_watcher watcher = {.fds = {-1, -1}};
	if (!watch_cpu(&watcher, 0, cpu, timer_attribute(SAMPLE_PERIOD_NS)))
		return NULL;
	double gaps_ns[TIMED_SAMPLES];
	size_t count = 0;
	uint64_t deadline_ns = clock_now_ns() + NS_PER_S / 10;
	for (uint64_t before = clock_now_ns(); count < TIMED_SAMPLES && before < deadline_ns;) {
		uint64_t now = clock_now_ns();
		if (now - before > INTERRUPTION_NS)
			gaps_ns[count++] = (double)(now - before);
		before = now;
	}
	*(double *)argument = statistics_quantile(gaps_ns, count, 0.5);
	return NULL;
}

bool switch_ring_time_sample(double *out_ns)
{
	double cost_ns = NAN;
	if (!run_apart(time_samples, &cost_ns) || isnan(cost_ns))
		return false;
	*out_ns = cost_ns;
	return true;
}
