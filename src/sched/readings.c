#include "sched/readings.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
	/// For each CPU that the program keeps busy. One takes about 10 us.
	READINGS_A_TURN = 24,
	/// Without records these are all that there is, and all that watching costs.
	LOOKS_A_TURN = 64,
};

static bool read_waiting(struct ledger *ledger, struct account *account)
{
	if (!ledger_wants_reading(ledger, account))
		return false;
	uint64_t earliest_ns = clock_now_ns();
	struct thread_activity activity;
	if (proc_thread_activity(account->thread->tid, &activity))
		ledger_take_reading(account, (struct wait_reading){earliest_ns, clock_now_ns(),
								   activity.waiting_ns});
	return true;
}

static bool read_totals(pid_t tid, struct sched_counts *out)
{
	struct thread_activity activity;
	struct thread_switches switches;
	if (!proc_thread_activity(tid, &activity) || !proc_thread_switches(tid, &switches))
		return false;
	*out = (struct sched_counts){
		.running_ns = activity.cpu_ns,
		.waiting_ns = activity.waiting_ns,
		.voluntary = switches.voluntary,
		.involuntary = switches.involuntary,
		.migrations = switches.migrations,
	};
	return true;
}

/// Returns false if there was no need.
static bool read_thread(const struct readings *readings, struct account *account)
{
	if (readings->has_records)
		return read_waiting(readings->ledger, account);
	struct sched_counts totals;
	if (read_totals(account->thread->tid, &totals))
		ledger_take_look(readings->ledger, account, &totals, clock_now_ns());
	return true;
}

void readings_start(struct readings *readings)
{
	VEC_FOREACH(account, &readings->ledger->live) {
		const struct sampled_thread *thread = (*account)->thread;
		struct task_status status;
		if (proc_task_status(thread->pid, thread->tid, &status))
			(*account)->state =
				status.state == 'R' ? STATE_FOUND_RUNNABLE : STATE_FOUND_BLOCKED;
		if (readings->has_records)
			read_waiting(readings->ledger, *account);
		else
			read_totals(thread->tid, &(*account)->looked);
	}
}

static void read_some(struct readings *readings, size_t most)
{
	const struct ledger *ledger = readings->ledger;
	for (size_t seen = 0, read = 0; seen < ledger->live.count && read < most; seen++) {
		readings->next_turn = (readings->next_turn + 1) % ledger->live.count;
		read += read_thread(readings, ledger->live.items[readings->next_turn]);
	}
}

void readings_take_turn(struct readings *readings)
{
	if (!readings->has_records) {
		read_some(readings, LOOKS_A_TURN);
		return;
	}
	uint64_t now_ns = clock_now_ns();
	uint64_t running_ns = ledger_running_ns(readings->ledger, now_ns);
	double busy_cpus = (double)running_ns / (double)MAX(now_ns - readings->ledger->start_ns, 1);
	read_some(readings, (size_t)(READINGS_A_TURN * MAX(busy_cpus, 1)));
}

void readings_take_all(struct readings *readings)
{
	read_some(readings, SIZE_MAX);
}
