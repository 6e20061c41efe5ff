#include "analysis/sched/demand.h"

#include <sys/param.h>

#include "base/clock.h"

/// Threads hardly wait if they do so for less than this share of their running time.
#define NOTABLE_WAITING_SHARE 0.1
/// Or if on average so few of them wait.
#define NOTABLE_WAITING_THREADS 0.05
/// They wait for each other if this share of their waiting is for want of cores.
#define OWN_WAITING_SHARE 0.4
/// Or if they outnumber the cores, and use this share of them.
#define BUSY_CORES_SHARE 0.65

struct demand demand_of_periods(const struct sched_run *run, size_t first, size_t count)
{
	struct demand demand = {.start_ns = first * run->period_ns};
	for (size_t i = first; i < MIN(first + count, run->periods.count); i++) {
		const struct sched_period *period = &run->periods.items[i];
		uint64_t length_ns = sched_period_length_ns(run, i);
		demand.length_ns += length_ns;
		demand.running_threads += (double)period->running_ns;
		demand.waiting_threads += (double)period->waiting_ns;
		demand.usable_cores += period->usable_cores * (double)length_ns;
		demand.switches_per_s += (double)period->switches * NS_PER_S;
	}
	double whole_ns = (double)MAX(demand.length_ns, 1);
	demand.running_threads /= whole_ns;
	demand.waiting_threads /= whole_ns;
	demand.usable_cores /= whole_ns;
	demand.switches_per_s /= whole_ns;
	return demand;
}

struct demand demand_of_run(const struct sched_run *run)
{
	return demand_of_periods(run, 0, run->periods.count);
}

enum contention contention_of_run(const struct sched_run *run)
{
	double waiting_ns = (double)run->all.waiting_ns;
	if (waiting_ns <= NOTABLE_WAITING_SHARE * (double)run->all.running_ns ||
	    waiting_ns <= NOTABLE_WAITING_THREADS * (double)run->elapsed_ns)
		return CONTENTION_NONE;
	// Threads that meet at barriers are seldom all runnable, but then they have the cores.
	if ((double)run->peak_threads > run->usable_cores &&
	    (double)run->all.running_ns >=
		    BUSY_CORES_SHARE * run->usable_cores * (double)run->elapsed_ns)
		return CONTENTION_OWN;
	// So many threads would have waited even with the cores to themselves.
	double beyond_cores_ns = 0;
	for (size_t i = 0; i < run->periods.count; i++) {
		const struct sched_period *period = &run->periods.items[i];
		beyond_cores_ns +=
			MAX((double)(period->running_ns + period->waiting_ns) -
				    period->usable_cores * (double)sched_period_length_ns(run, i),
			    0);
	}
	return beyond_cores_ns > OWN_WAITING_SHARE * waiting_ns ? CONTENTION_OWN : CONTENTION_OTHER;
}
