#include "sched/totals.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "sched/cpu_caches.h"

/// getrusage() leaves out the children that nobody waited for. It is taken to be whole if it has
/// this share of the switches and of the running time that were seen. A hypervisor can take much
/// of the second, which then counts as running but not as CPU time.
#define LEAST_SHARE_OF_SWITCHES 0.98
#define LEAST_SHARE_OF_RUNNING 0.8
/// Any CPU time beyond this is not from leaving idle.
#define DEAREST_WAKEUP_NS 50000.0

static uint64_t own_wakeups(void)
{
	struct rusage usage = {0};
	getrusage(RUSAGE_SELF, &usage);
	return (uint64_t)usage.ru_nvcsw;
}

void cpu_tally_start(struct cpu_tally *tally, pid_t pid)
{
	*tally = (struct cpu_tally){
		.pid = pid,
		.own_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
		.own_wakeups = own_wakeups(),
	};
	cpu_tally_look(tally);
	tally->first = tally->last;
}

void cpu_tally_look(struct cpu_tally *tally)
{
	struct task_status status;
	if (tally->pid && proc_task_status(tally->pid, 0, &status) &&
	    status.user_ns >= tally->last.user_ns && status.system_ns >= tally->last.system_ns)
		tally->last = status;
}

void cpu_tally_stop(struct cpu_tally *tally, struct sched_run *run)
{
	cpu_tally_look(tally);
	run->own_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - tally->own_cpu_ns;
	run->own_wakeups = own_wakeups() - tally->own_wakeups;
}

static bool is_whole(const struct program_end *end, const struct sched_counts *seen)
{
	return (double)(end->voluntary_switches + end->involuntary_switches) >=
		       LEAST_SHARE_OF_SWITCHES * (double)sched_counts_switches(seen) &&
	       (double)(end->user_ns + end->system_ns) >=
		       LEAST_SHARE_OF_RUNNING * (double)seen->running_ns;
}

static void split_cpu_time(struct sched_run *run, uint64_t user_ns, uint64_t system_ns)
{
	if (user_ns + system_ns == 0)
		return;
	run->system_ns =
		(uint64_t)((unsigned __int128)run->cpu_ns * system_ns / (user_ns + system_ns));
	run->user_ns = run->cpu_ns - run->system_ns;
}

void totals_settle(struct sched_run *run, const struct cpu_tally *tally,
		   const struct program_end *end)
{
	run->voluntary = run->all.voluntary;
	run->involuntary = run->all.involuntary;
	run->cpu_ns = run->all.running_ns;
	run->peak_memory_bytes = end ? end->peak_memory_bytes
				     : proc_status_number(tally->pid, "VmHWM") * PROC_KB_BYTES;
	run->cache_bytes = cpu_caches_find().largest_bytes;
	if (!end) {
		uint64_t user_ns = tally->last.user_ns - tally->first.user_ns;
		uint64_t system_ns = tally->last.system_ns - tally->first.system_ns;
		run->cpu_ns = MAX(run->cpu_ns, user_ns + system_ns);
		split_cpu_time(run, user_ns, system_ns);
		return;
	}

	run->has_kernel_counts = true;
	run->kernel_voluntary = end->voluntary_switches;
	run->kernel_involuntary = end->involuntary_switches;
	// An ending thread loses its perf events before its last switches.
	run->voluntary = MAX(run->voluntary, run->kernel_voluntary);
	run->involuntary = MAX(run->involuntary, run->kernel_involuntary);
	if (is_whole(end, &run->all) || run->all.unknown_ns > 0)
		run->cpu_ns = end->user_ns + end->system_ns;
	split_cpu_time(run, end->user_ns, end->system_ns);
}

static uint64_t idle_switches(const struct sched_counts *counts)
{
	return counts->voluntary - counts->voluntary_handoffs;
}

void totals_book_wakeups(struct sched_run *run)
{
	if (!run->has_records || run->cpu_ns <= run->all.running_ns ||
	    idle_switches(&run->all) == 0)
		return;
	double each_ns =
		MIN((double)(run->cpu_ns - run->all.running_ns) / (double)idle_switches(&run->all),
		    DEAREST_WAKEUP_NS);
	uint64_t moved_ns = 0;
	VEC_FOREACH(thread, &run->threads) {
		struct sched_counts *counts = &thread->counts;
		uint64_t own_ns = MIN((uint64_t)(each_ns * (double)idle_switches(counts)),
				      counts->blocked_ns);
		counts->running_ns += own_ns;
		counts->blocked_ns -= own_ns;
		moved_ns += own_ns;
	}
	run->all.running_ns += moved_ns;
	run->all.blocked_ns -= moved_ns;
	VEC_FOREACH(period, &run->periods)
		period->running_ns += (uint64_t)((double)moved_ns * (double)period->switches /
						 (double)sched_counts_switches(&run->all));
}
