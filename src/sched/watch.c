#include "sched/watch.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"
#include "sched/bursts.h"
#include "sched/cores.h"
#include "sched/costs.h"
#include "sched/readings.h"
#include "sched/switch_stacks.h"
#include "sched/totals.h"

enum {
	POINT_FREQUENCY_HZ = 3000,
	/// It is prime, so that the two timers do not fire together.
	STACK_FREQUENCY_HZ = 97,
	/// The cores are looked at in one of so many turns, once those have their full length.
	TURNS_A_LOOK_AT_CORES = 6,
};

/// Turns come quickly at first, for the sake of short programs.
#define SHORTEST_TURN_NS (3 * NS_PER_MS)
#define LONGEST_TURN_NS (50 * NS_PER_MS)
/// Naming addresses takes CPU time from the program, so most runs have it done at their end.
#define FLUSH_PERIOD_NS (30 * NS_PER_S)

struct watch {
	const struct sched_options *options;
	struct sampler *sampler;
	struct ledger ledger;
	struct readings readings;
	struct cores cores;
	struct bursts bursts;
	struct switch_stacks stacks;
	struct cpu_tally tally;
	struct aged_samples samples;
	struct sched_run run;

	uint64_t next_turn_ns;
	uint64_t turns;
};

static void watch_release(struct watch *watch)
{
	ledger_release(&watch->ledger);
	cores_release(&watch->cores);
	switch_stacks_release(&watch->stacks);
	aged_samples_release(&watch->samples);
	sched_run_release(&watch->run);
}

static void begin_thread(void *context, const struct sampled_thread *thread,
			 enum thread_origin origin, uint64_t time_ns)
{
	static const enum account_state states[] = {
		[THREAD_FOUND] = STATE_FOUND_BLOCKED,
		[THREAD_BORN] = STATE_WAITING,
		[THREAD_EXECUTED] = STATE_RUNNING,
	};
	struct watch *watch = context;
	struct account *account =
		ledger_begin_thread(&watch->ledger, thread, states[origin], time_ns);
	if (origin == THREAD_EXECUTED)
		ledger_join_programs(&watch->ledger, account);
}

static void end_thread(void *context, const struct sampled_thread *thread, uint64_t time_ns)
{
	struct watch *watch = context;
	struct account *account = ledger_account(&watch->ledger, thread);
	switch_stacks_end_thread(&watch->stacks, account);
	// Without records, nothing is known of it since the last look.
	ledger_end_thread(&watch->ledger, account,
			  watch->run.has_records ? time_ns : account->since_ns);
}

static void take_switch(void *context, const struct sampled_thread *thread, int cpu,
			const struct perf_switch *change)
{
	struct watch *watch = context;
	struct account *account = ledger_account(&watch->ledger, thread);
	ledger_take_switch(&watch->ledger, account, cpu, change);
	if (change->is_out)
		switch_stacks_end_slice(&watch->stacks, account);
}

static void take_point(void *context, const struct sampled_thread *thread,
		       const struct point_sample *point)
{
	struct watch *watch = context;
	if (point->time_ns < watch->ledger.start_ns || point->time_ns > watch->ledger.end_ns)
		return;
	watch->run.point_samples += !point->is_work;
	const struct slice *slice = &ledger_account(&watch->ledger, thread)->slice;
	aged_samples_add(&watch->samples, thread, slice, point);
}

static bool is_runnable(void *context, const struct sampled_thread *thread)
{
	const struct watch *watch = context;
	enum account_state state = ledger_account(&watch->ledger, thread)->state;
	return state == STATE_RUNNING || state == STATE_WAITING;
}

static void take_stack(void *context, const struct sample *sample)
{
	struct watch *watch = context;
	switch_stacks_take(&watch->stacks, ledger_account(&watch->ledger, sample->thread), sample);
	struct sample scaled = *sample;
	if (sample->metric == SCHED_CPU_TIME) {
		watch->run.stack_samples++;
		scaled.value += (uint64_t)(watch->bursts.pause_ratio * (double)sample->value);
	}
	watch->stacks.recording.take(watch->stacks.recording.context, &scaled);
}

static void describe(void *context, struct profile *profile)
{
	(void)context;
	profile_add_metric(profile,
			   (struct metric){METRIC_VOLUNTARY_SWITCHES, UNIT_COUNT, BASIS_SAMPLED});
	profile_add_metric(profile,
			   (struct metric){METRIC_INVOLUNTARY_SWITCHES, UNIT_COUNT, BASIS_SAMPLED});
}

static void begin(void *context, struct sampler *sampler, struct sample_sink recording)
{
	struct watch *watch = context;
	watch->sampler = sampler;
	watch->stacks.recording = recording;
	watch->run.has_records = !sampler_method(sampler).only_polls;
	watch->readings = (struct readings){&watch->ledger, .has_records = watch->run.has_records};
	readings_start(&watch->readings);
	cpu_tally_start(&watch->tally, watch->options->record.sampler.pid);

	uint64_t now_ns = clock_now_ns();
	ledger_open(&watch->ledger, now_ns);
	watch->bursts.mark_ns = now_ns;
	watch->next_turn_ns = now_ns + SHORTEST_TURN_NS;
}

/// Threads swap their timers only if these were inherited within one process.
static struct burst_totals burst_totals(const struct watch *watch, uint64_t now_ns)
{
	const struct ledger *ledger = &watch->ledger;
	return (struct burst_totals){
		.running_ns = ledger_running_ns(ledger, now_ns),
		.switches = ledger->switches,
		.timed_switches = ledger->switches -
				  (watch->options->record.argv ? ledger->inner_handoffs : 0),
	};
}

static void pace_sampling(struct watch *watch, uint64_t now_ns)
{
	if (!bursts_advance(&watch->bursts, burst_totals(watch, now_ns), now_ns))
		return;
	uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	sampler_shift(watch->sampler, watch->bursts.is_paused ? PERF_GEAR_OFF : PERF_GEAR_FULL);
	watch->bursts.shift_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

static uint64_t serve(void *context, uint64_t now_ns)
{
	struct watch *watch = context;
	uint64_t turn_ns = now_ns - watch->ledger.start_ns;
	turn_ns = MIN(MAX(turn_ns, SHORTEST_TURN_NS), LONGEST_TURN_NS);
	if (now_ns >= watch->next_turn_ns) {
		watch->next_turn_ns = now_ns + turn_ns;
		readings_take_turn(&watch->readings);
		if (turn_ns < LONGEST_TURN_NS || ++watch->turns % TURNS_A_LOOK_AT_CORES == 0) {
			cores_look(&watch->cores, &watch->ledger, now_ns);
			cpu_tally_look(&watch->tally);
		}
		if (watch->run.has_records)
			pace_sampling(watch, now_ns);
	}
	// A turn can wait for the sampler to wake for its own reasons, which saves a switch.
	return watch->next_turn_ns + turn_ns;
}

static void end(void *context)
{
	struct watch *watch = context;
	uint64_t now_ns = clock_now_ns();
	ledger_close(&watch->ledger, now_ns);
	watch->run.elapsed_ns = now_ns - watch->ledger.start_ns;
	cpu_tally_stop(&watch->tally, &watch->run);
	readings_take_all(&watch->readings);
}

static void add_thread(struct sched_run *run, struct sched_thread thread)
{
	sched_counts_add(&run->all, &thread.counts);
	VEC_PUSH(&run->threads, thread);
}

static void gather_threads(struct watch *watch, const struct record_ending *ending)
{
	const struct ledger *ledger = &watch->ledger;
	VEC_FOREACH(account, &ledger->accounts)
		if (*account && sched_counts_whole_ns(&(*account)->counts) > 0)
			add_thread(&watch->run,
				   (struct sched_thread){
					   scribe_name_thread(ending->scribe, (*account)->thread),
					   (*account)->start_ns - ledger->start_ns,
					   (*account)->counts});
	watch->run.peak_threads = ledger->peak_threads;
	if (ledger->overflow_threads == 0)
		return;
	const struct thread others = {.name = "[others]", .program = ""};
	add_thread(&watch->run, (struct sched_thread){profile_add_thread(ending->profile, others),
						      .counts = ledger->overflow});
	profile_add_warning(ending->profile,
			    "the %s threads after the first %s are shown as one, named %s",
			    text_count(ledger->overflow_threads).text,
			    text_count(MOST_ACCOUNTS).text, others.name);
}

static struct error *conclude(void *context, const struct record_ending *ending)
{
	struct watch *watch = context;
	struct sched_run *run = &watch->run;
	ledger_settle(&watch->ledger);
	gather_threads(watch, ending);
	timeline_finish(&watch->ledger.timeline, run);
	cores_finish(&watch->cores, run);
	bursts_finish(&watch->bursts, burst_totals(watch, watch->ledger.end_ns));
	run->sampled_running_ns = watch->bursts.sampled.running_ns;
	run->sampled_switches = watch->bursts.sampled.switches;
	run->sampled_timed_switches = watch->bursts.sampled.timed_switches;
	run->lost_records = sampler_counts(ending->sampler).lost_switch_records;
	totals_settle(run, &watch->tally, ending->program_end);
	struct error *err = costs_conclude(run, &watch->samples, &watch->ledger, ending);
	// The costs set samples against the running time in the records, so this comes after them.
	totals_book_wakeups(run);
	sched_run_store(run, ending->profile);
	profile_set_count(ending->profile, FACT_ELAPSED_NS, run->elapsed_ns);
	if (!err)
		further_runs_make(watch->options->further, ending);
	return err;
}

struct error *sched_watch(const struct sched_options *options, struct record_outcome *out)
{
	uint32_t asked_hz = options->record.sampler.frequency_hz;
	uint32_t frequency_hz = asked_hz ? asked_hz : POINT_FREQUENCY_HZ;
	AUTO(watch_release)
	struct watch watch = {.options = options,
			      .bursts = {frequency_hz, .has_budget = !asked_hz}};
	const struct thread_observer observer = {
		.begin = begin_thread,
		.end = end_thread,
		.take_switch = take_switch,
		.take_point = take_point,
		.is_runnable = is_runnable,
		.context = &watch,
		.point_frequency_hz = frequency_hz,
		.work = options->work,
	};
	const struct record_extension extension = {
		.kind = KIND_SCHED,
		.describe = describe,
		.begin = begin,
		.take = take_stack,
		.serve = serve,
		.end = end,
		.conclude = conclude,
		.context = &watch,
		.flush_period_ns = FLUSH_PERIOD_NS,
	};
	const struct event_kind *cpu_time = event_cpu_time();
	struct record_options record = options->record;
	record.extension = &extension;
	record.sampler = (struct sampler_options){
		.events = &cpu_time,
		.event_count = 1,
		.frequency_hz = STACK_FREQUENCY_HZ,
		.off_cpu = true,
		.is_light = true,
		.observer = &observer,
		.pid = options->record.sampler.pid,
	};
	return record_run(&record, out);
}
