#include "sched/cores.h"

#include <sched.h>
#include <unistd.h>

enum {
	/// The most that the kernel can be built for.
	MOST_CPUS = 8192,
	/// A survey ends when so many threads in a row have added no CPU.
	MOST_FRUITLESS = 32,
};

struct cpu_mask {
	cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

/// Threads that are each bound to a CPU may use all of those together.
struct survey {
	struct cpu_mask allowed;
	size_t fruitless;
	/// One of those that answered, or 0.
	pid_t tid;
};

static void survey_thread(struct survey *survey, pid_t tid)
{
	struct cpu_mask mask;
	survey->fruitless++;
	if (sched_getaffinity(tid, sizeof(mask), mask.sets) != 0)
		return;
	CPU_OR_S(sizeof(mask), mask.sets, survey->allowed.sets, mask.sets);
	if (!CPU_EQUAL_S(sizeof(mask), mask.sets, survey->allowed.sets))
		survey->fruitless = 0;
	survey->allowed = mask;
	survey->tid = tid;
}

static void survey_threads(struct survey *survey, const struct ledger *ledger,
			   uint64_t active_since_ns)
{
	survey->fruitless = 0;
	VEC_FOREACH(account, &ledger->live)
		if (survey->fruitless < MOST_FRUITLESS &&
		    ((*account)->state == STATE_RUNNING || (*account)->since_ns >= active_since_ns))
			survey_thread(survey, (*account)->thread->tid);
}

static void note_limits(struct cores *cores, const struct survey *survey, uint64_t until_ns)
{
	struct core_limits limits = {
		.until_ns = until_ns,
		.allowed_cpus = CPU_COUNT_S(sizeof(survey->allowed), survey->allowed.sets),
	};
	if (!cgroup_watch_quota(&cores->cgroup, survey->tid, &limits.quota_cores) &&
	    cores->history.count > 0)
		return;
	if (cores->history.count > 0 &&
	    VEC_LAST(&cores->history).allowed_cpus == limits.allowed_cpus &&
	    VEC_LAST(&cores->history).quota_cores == limits.quota_cores)
		cores->history.count--;
	VEC_PUSH(&cores->history, limits);
}

void cores_look(struct cores *cores, const struct ledger *ledger, uint64_t now_ns)
{
	struct survey survey = {0};
	survey_threads(&survey, ledger, cores->looked_ns);
	if (!survey.tid)
		survey_threads(&survey, ledger, 0);
	if (survey.tid)
		note_limits(cores, &survey, now_ns - ledger->start_ns);
	cores->looked_ns = now_ns;
}

static double usable_cores(const struct core_limits *limits)
{
	bool has_lower_quota =
		limits->quota_cores > 0 && limits->quota_cores < limits->allowed_cpus;
	return has_lower_quota ? limits->quota_cores : limits->allowed_cpus;
}

/// The running time of all periods that had as many cores as this one.
static uint64_t running_alike_ns(const struct sched_run *run, const struct sched_period *period)
{
	uint64_t sum_ns = 0;
	VEC_FOREACH(other, &run->periods)
		if (other->usable_cores == period->usable_cores)
			sum_ns += other->running_ns;
	return sum_ns;
}

void cores_finish(struct cores *cores, struct sched_run *run)
{
	if (cores->history.count == 0) {
		struct survey survey = {0};
		survey_thread(&survey, getpid());
		note_limits(cores, &survey, run->elapsed_ns);
	}
	const struct core_limits *by_period[MOST_SCHED_PERIODS];
	const struct core_limits *limits = cores->history.items;
	for (size_t i = 0; i < run->periods.count; i++) {
		uint64_t middle_ns = i * run->period_ns + sched_period_length_ns(run, i) / 2;
		while (limits->until_ns < middle_ns && limits != &VEC_LAST(&cores->history))
			limits++;
		by_period[i] = limits;
		run->periods.items[i].usable_cores = usable_cores(limits);
	}

	uint64_t most_ns = 0;
	for (size_t i = 0; i < run->periods.count; i++) {
		uint64_t running_ns = running_alike_ns(run, &run->periods.items[i]);
		if (running_ns >= most_ns) {
			most_ns = running_ns;
			limits = by_period[i];
		}
	}
	run->usable_cores = usable_cores(limits);
	run->allowed_cpus = limits->allowed_cpus;
	run->quota_cores = limits->quota_cores;
}

void cores_release(struct cores *cores)
{
	vec_release(&cores->history);
	cgroup_watch_release(&cores->cgroup);
}
