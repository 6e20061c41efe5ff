#include "sched/ledger.h"

#include <sys/param.h>

#include "base/clock.h"

/// The records of one switch are closer than this. With more between them, the CPU was idle or ran
/// another program.
#define LONGEST_HANDOFF_NS (10 * NS_PER_US)
/// The scheduler's default slice is at least 700 us.
#define EARLY_PREEMPTION_NS (500 * NS_PER_US)
/// A program that runs for longer before it executes another keeps a row of its own.
#define LONGEST_PRELUDE_NS (50 * NS_PER_MS)

enum {
	NO_CPU = -1
};

void ledger_open(struct ledger *ledger, uint64_t time_ns)
{
	ledger->start_ns = time_ns;
	ledger->end_ns = UINT64_MAX;
	VEC_FOREACH(account, &ledger->live)
		(*account)->start_ns = (*account)->since_ns = time_ns;
}

void ledger_close(struct ledger *ledger, uint64_t time_ns)
{
	ledger->end_ns = time_ns;
}

void ledger_release(struct ledger *ledger)
{
	VEC_FOREACH(account, &ledger->accounts)
		free(*account);
	vec_release(&ledger->accounts);
	vec_release(&ledger->live);
	vec_release(&ledger->cpus);
}

static uint64_t within_run(const struct ledger *ledger, uint64_t time_ns)
{
	return MIN(MAX(time_ns, ledger->start_ns), ledger->end_ns);
}

struct account *ledger_begin_thread(struct ledger *ledger, const struct sampled_thread *thread,
				    enum account_state state, uint64_t time_ns)
{
	struct account *account = memory_new(1, sizeof(*account));
	account->thread = thread;
	account->live_index = ledger->live.count;
	account->start_ns = account->since_ns = within_run(ledger, time_ns);
	account->state = state;
	account->slice = (struct slice){.start_ns = account->start_ns, .cpu = NO_CPU};
	// Only a new thread begins by waiting, and the kernel's sum begins with it.
	account->has_offset = state == STATE_WAITING;
	VEC_PUSH(&ledger->accounts, account);
	VEC_PUSH(&ledger->live, account);
	ledger->peak_threads = MAX(ledger->peak_threads, ledger->live.count);
	return account;
}

static struct ledger_cpu *cpu_at(struct ledger *ledger, int number)
{
	while (ledger->cpus.count <= (size_t)number)
		VEC_PUSH(&ledger->cpus, (struct ledger_cpu){0});
	return &ledger->cpus.items[number];
}

static void book_waiting(struct ledger *ledger, struct account *account, uint64_t until_ns)
{
	account->counts.waiting_ns += until_ns - account->since_ns;
	timeline_add_waiting(&ledger->timeline, account->since_ns - ledger->start_ns,
			     until_ns - ledger->start_ns, until_ns - account->since_ns);
}

static void book_running(struct ledger *ledger, struct account *account, int cpu_number,
			 uint64_t until_ns)
{
	uint64_t length_ns = until_ns - account->since_ns;
	account->counts.running_ns += length_ns;
	sched_counts_add_slice(&account->counts, length_ns);
	timeline_add_running(&ledger->timeline, account->since_ns - ledger->start_ns,
			     until_ns - ledger->start_ns);
	struct ledger_cpu *cpu = cpu_at(ledger, MAX(cpu_number, 0));
	cpu->running_ns += length_ns;
}

static void book_sleep(struct account *account, uint64_t until_ns)
{
	struct sleeps *sleeps = &account->recent_sleeps;
	if (sleeps->count++ == 0)
		sleeps->start_ns = account->since_ns;
	sleeps->end_ns = until_ns;
	sleeps->length_ns += until_ns - account->since_ns;
	account->counts.blocked_ns += until_ns - account->since_ns;
}

/// Moves some of the sleeps' time from blocked to waiting, and returns how much that could be.
static uint64_t book_wake_waits(struct ledger *ledger, struct account *account,
				const struct sleeps *sleeps, uint64_t waiting_ns)
{
	waiting_ns = MIN(waiting_ns, sleeps->length_ns);
	if (waiting_ns == 0)
		return 0;
	account->counts.blocked_ns -= waiting_ns;
	account->counts.waiting_ns += waiting_ns;
	// The waiting is the end of each sleep, so none of it is early in a long one.
	uint64_t mean_blocked_ns = (sleeps->length_ns - waiting_ns) / sleeps->count;
	timeline_add_waiting(&ledger->timeline,
			     sleeps->start_ns + mean_blocked_ns - ledger->start_ns,
			     sleeps->end_ns - ledger->start_ns, waiting_ns);
	return waiting_ns;
}

static void add_wake_waits(struct wake_waits *waits, const struct sleeps *sleeps,
			   uint64_t waiting_ns)
{
	waits->count += sleeps->count;
	waits->waiting_ns += waiting_ns;
	waits->length_ns += sleeps->length_ns;
	waits->longest_ns = MAX(waits->longest_ns, waiting_ns / MAX(sleeps->count, 1));
}

static void apply_reading(struct ledger *ledger, struct account *account)
{
	if (!account->has_reading)
		return;
	account->has_reading = false;
	int64_t unbooked_ns = (int64_t)(account->reading.waiting_ns - account->counts.waiting_ns);
	const struct sleeps *sleeps = &account->recent_sleeps;
	if (account->has_offset) {
		uint64_t waiting_ns =
			book_wake_waits(ledger, account, sleeps,
					(uint64_t)MAX(unbooked_ns - account->offset_ns, 0));
		add_wake_waits(&account->read_waits, sleeps, waiting_ns);
		add_wake_waits(&ledger->read_waits, sleeps, waiting_ns);
	} else {
		account->has_offset = true;
		account->offset_ns = unbooked_ns;
		account->early_sleeps = *sleeps;
	}
	account->recent_sleeps = (struct sleeps){0};
}

bool ledger_wants_reading(struct ledger *ledger, struct account *account)
{
	apply_reading(ledger, account);
	return !account->has_offset || account->recent_sleeps.count > 0;
}

void ledger_take_reading(struct account *account, struct wait_reading reading)
{
	account->has_reading = true;
	account->reading = reading;
}

static void switch_out(struct ledger *ledger, struct account *account, int cpu_number,
		       uint64_t time_ns, bool is_preempted)
{
	if (account->state == STATE_WAITING || account->state == STATE_AWAY ||
	    account->state == STATE_LOST)
		account->counts.unknown_ns += time_ns - account->since_ns;
	else
		book_running(ledger, account, cpu_number, time_ns);
	account->counts.involuntary += is_preempted;
	account->counts.early_preemptions +=
		is_preempted && time_ns - account->since_ns < EARLY_PREEMPTION_NS;
	account->counts.voluntary += !is_preempted;
	ledger->switches++;
	timeline_add_switch(&ledger->timeline, time_ns - ledger->start_ns);

	struct ledger_cpu *cpu = cpu_at(ledger, cpu_number);
	cpu->leaver = account;
	cpu->leaver_was_preempted = is_preempted;
	cpu->left_ns = time_ns;
	account->slice.cpu = cpu_number;
	account->state = is_preempted ? STATE_WAITING : STATE_AWAY;
	account->since_ns = time_ns;
}

/// Returns false if the CPU did not go straight from another thread to this one.
static bool book_handoff(struct ledger *ledger, struct ledger_cpu *cpu,
			 const struct account *account, uint64_t time_ns)
{
	struct account *leaver = cpu->leaver;
	cpu->leaver = NULL;
	if (!leaver || leaver == account || time_ns - cpu->left_ns > LONGEST_HANDOFF_NS)
		return false;
	if (cpu->leaver_was_preempted)
		leaver->counts.involuntary_handoffs++;
	else
		leaver->counts.voluntary_handoffs++;
	ledger->inner_handoffs += leaver->thread->pid == account->thread->pid;
	return true;
}

static enum absence book_absence(struct ledger *ledger, struct account *account, uint64_t until_ns)
{
	switch (account->state) {
	case STATE_WAITING:
	case STATE_FOUND_RUNNABLE:
		book_waiting(ledger, account, until_ns);
		return account->slice.cpu == NO_CPU ? ABSENCE_UNKNOWN : ABSENCE_PREEMPTED;
	case STATE_AWAY:
	case STATE_FOUND_BLOCKED:
		book_sleep(account, until_ns);
		return ABSENCE_BLOCKED;
	default:
		account->counts.unknown_ns += until_ns - account->since_ns;
		return ABSENCE_UNKNOWN;
	}
}

static void switch_in(struct ledger *ledger, struct account *account, int cpu_number,
		      uint64_t time_ns)
{
	struct ledger_cpu *cpu = cpu_at(ledger, cpu_number);
	struct account *last = cpu->comer;
	if (last && last->state == STATE_RUNNING && last->slice.cpu == cpu_number)
		last->state = STATE_LOST;
	cpu->comer = account;
	bool follows_handoff = book_handoff(ledger, cpu, account, time_ns);
	uint64_t start_ns = follows_handoff ? MAX(cpu->left_ns, account->since_ns) : time_ns;
	bool migrated = account->slice.cpu != cpu_number && account->slice.cpu != NO_CPU;
	enum absence absence = book_absence(ledger, account, start_ns);
	account->slice = (struct slice){
		.number = account->slice.number + 1,
		.start_ns = time_ns,
		.cpu = cpu_number,
		.absence = absence,
	};
	account->counts.migrations += migrated;
	account->state = STATE_RUNNING;
	account->since_ns = start_ns;
}

void ledger_take_switch(struct ledger *ledger, struct account *account, int cpu,
			const struct perf_switch *change)
{
	if (change->time_ns > ledger->end_ns)
		return;
	if (change->time_ns < ledger->start_ns) {
		bool is_runnable = !change->is_out || change->is_preempted;
		account->state = is_runnable ? STATE_FOUND_RUNNABLE : STATE_FOUND_BLOCKED;
		return;
	}
	// A reading is of no use if it may be from either side of the end of a wait.
	if (change->time_ns > account->reading.latest_ns)
		apply_reading(ledger, account);
	else if (change->time_ns >= account->reading.earliest_ns && !change->is_out)
		account->has_reading = false;

	uint64_t time_ns = MAX(change->time_ns, account->since_ns);
	if (change->is_out)
		switch_out(ledger, account, cpu, time_ns, change->is_preempted);
	else
		switch_in(ledger, account, cpu, time_ns);
}

static uint64_t take_growth(uint64_t *last, uint64_t now)
{
	uint64_t growth = now - MIN(*last, now);
	*last = now;
	return growth;
}

void ledger_take_look(struct ledger *ledger, struct account *account,
		      const struct sched_counts *totals, uint64_t time_ns)
{
	struct sched_counts *last = &account->looked;
	const struct sched_counts growth = {
		.running_ns = take_growth(&last->running_ns, totals->running_ns),
		.waiting_ns = take_growth(&last->waiting_ns, totals->waiting_ns),
		.voluntary = take_growth(&last->voluntary, totals->voluntary),
		.involuntary = take_growth(&last->involuntary, totals->involuntary),
		.migrations = take_growth(&last->migrations, totals->migrations),
	};
	struct sched_counts *counts = &account->counts;
	sched_counts_add(counts, &growth);
	time_ns = MAX(within_run(ledger, time_ns), account->since_ns);

	// A thread is found some time after it began, and the kernel adds a wait up only at its
	// end.
	uint64_t longest_ns = time_ns - ledger->start_ns;
	counts->running_ns = MIN(counts->running_ns, longest_ns);
	counts->waiting_ns = MIN(counts->waiting_ns, longest_ns - counts->running_ns);
	uint64_t runnable_ns = counts->running_ns + counts->waiting_ns;
	account->start_ns = MIN(account->start_ns, time_ns - runnable_ns);
	counts->blocked_ns = time_ns - account->start_ns - runnable_ns;

	uint64_t length_ns =
		MAX(time_ns - account->since_ns, growth.running_ns + growth.waiting_ns);
	timeline_spread(&ledger->timeline, longest_ns - MIN(length_ns, longest_ns), longest_ns,
			(struct sched_period){.running_ns = growth.running_ns,
					      .waiting_ns = growth.waiting_ns,
					      .switches = sched_counts_switches(&growth)});
	account->since_ns = time_ns;
}

/// As much of these sleeps is waiting as of those that were read, but one very long sleep is not
/// taken for a very long wait. A thread's own sleeps are the better guide, if enough were read.
static uint64_t likely_waiting_ns(const struct ledger *ledger, const struct account *account,
				  const struct sleeps *sleeps)
{
	const struct wake_waits *own = &account->read_waits;
	const struct wake_waits *known =
		2 * own->count >= sleeps->count ? own : &ledger->read_waits;
	double share = (double)known->waiting_ns / (double)MAX(known->length_ns, 1);
	return MIN((uint64_t)(share * (double)sleeps->length_ns),
		   sleeps->count * ledger->read_waits.longest_ns);
}

static void estimate_wake_waits(struct ledger *ledger, struct account *account)
{
	const struct sleeps *unread[] = {&account->early_sleeps, &account->recent_sleeps};
	for (size_t i = 0; i < ARRAY_LENGTH(unread); i++) {
		account->counts.unread_wakeups += unread[i]->count;
		account->counts.estimated_waiting_ns += book_wake_waits(
			ledger, account, unread[i], likely_waiting_ns(ledger, account, unread[i]));
	}
}

static void book_last_state(struct ledger *ledger, struct account *account, uint64_t until_ns)
{
	if (account->state == STATE_RUNNING || account->state == STATE_FOUND_RUNNABLE)
		book_running(ledger, account, account->slice.cpu, until_ns);
	else if (account->state == STATE_WAITING)
		book_waiting(ledger, account, until_ns);
	else if (account->state == STATE_LOST)
		account->counts.unknown_ns += until_ns - account->since_ns;
	else
		account->counts.blocked_ns += until_ns - account->since_ns;
}

void ledger_end_thread(struct ledger *ledger, struct account *account, uint64_t time_ns)
{
	apply_reading(ledger, account);
	time_ns = within_run(ledger, time_ns);
	if (time_ns > account->since_ns)
		book_last_state(ledger, account, time_ns);
	VEC_FOREACH(cpu, &ledger->cpus) {
		if (cpu->leaver == account)
			cpu->leaver = NULL;
		if (cpu->comer == account)
			cpu->comer = NULL;
	}
	struct account *moved = ledger->live.items[--ledger->live.count];
	ledger->live.items[account->live_index] = moved;
	moved->live_index = account->live_index;
	account->last_known = *account->thread;
	account->thread = &account->last_known;
	if (account->thread->serial < MOST_ACCOUNTS) {
		if (account->thread->tid == account->thread->pid)
			ledger->ended_leader = account;
		return;
	}

	estimate_wake_waits(ledger, account);
	sched_counts_add(&ledger->overflow, &account->counts);
	ledger->overflow_threads++;
	ledger->accounts.items[account->thread->serial] = NULL;
	free(account);
}

void ledger_join_programs(struct ledger *ledger, struct account *account)
{
	struct account *earlier = TAKE(ledger->ended_leader);
	if (!earlier || earlier->thread->tid != account->thread->tid ||
	    earlier->state != STATE_RUNNING || earlier->counts.running_ns > LONGEST_PRELUDE_NS ||
	    earlier->start_ns + sched_counts_whole_ns(&earlier->counts) != account->start_ns)
		return;
	ledger->accounts.items[earlier->thread->serial] = NULL;
	earlier->thread = account->thread;
	earlier->live_index = account->live_index;
	earlier->since_ns = account->since_ns;
	*account = *earlier;
	free(earlier);
}

uint64_t ledger_running_ns(const struct ledger *ledger, uint64_t time_ns)
{
	uint64_t sum_ns = 0;
	VEC_FOREACH(cpu, &ledger->cpus)
		sum_ns += cpu->running_ns;
	VEC_FOREACH(account, &ledger->live)
		if ((*account)->state == STATE_RUNNING && time_ns > (*account)->since_ns)
			sum_ns += time_ns - (*account)->since_ns;
	return sum_ns;
}

void ledger_settle(struct ledger *ledger)
{
	VEC_FOREACH(account, &ledger->accounts)
		if (*account)
			estimate_wake_waits(ledger, *account);
}
