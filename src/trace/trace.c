#include "trace/trace.h"

#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/preload.h"
#include "profile/facts.h"
#include "profile/ranks.h"
#include "symbols/go_table.h"
#include "symbols/joined_code.h"
#include "target/scheduling.h"
#include "trace/governor.h"
#include "trace/live_patcher.h"
#include "trace/samples.h"
#include "trace/stub_returns.h"

/// The file is never further behind the program than this.
#define FLUSH_PERIOD_NS (200 * NS_PER_MS)
/// Once the program has ended, nothing announces the end of its descendants.
#define LINGERING_WAIT_NS (5 * NS_PER_MS)
/// The time that a descendant gets to start being traced, or to act on a signal to stop.
#define GRACE_NS (300 * NS_PER_MS)

/// What the hooks cost besides their two readings of the clock, as `scripts/bench trace` finds it.
#define HOOK_COST_NS 10.0
/// What the collector's work on a call is taken to cost until there have been enough to measure it.
#define COLLECTING_COST_NS 15.0
/// Calls that are further apart than this find the hooks, the ring and the collector cold, which
/// adds about so much to each.
#define SPARSE_CALLS_NS 1000.0
#define COLD_CALL_COST_NS 50.0

struct tracer {
	const struct trace_options *options;
	struct recording *recording;
	struct tick_clock clock;
	struct session *session;
	struct catalog catalog;
	struct planner planner;
	struct collector *collector;
	struct stub_returns stub_returns;
	struct runner *runner;
	/// NULL if there is no sampler.
	struct trace_samples *samples;
	struct governor governor;
	struct live_patcher patcher;

	double hook_cost_ns;
	/// hotseat's own CPU time once the prediction was made.
	uint64_t start_cpu_ns;
	uint64_t next_flush_ns;
	uint64_t untraced_execs;
};

struct error *trace_check_program(const struct elf_file *program)
{
	const char *path = elf_file_path(program);
	if (file_has_go_code(program))
		return error_hint(
			error_new("%s is a Go program, whose calls cannot be traced", path),
			GO_COMMANDS_HINT);
	if (!elf_file_has_interpreter(program))
		return error_hint(
			error_new("%s is linked statically, so the tracer cannot be loaded "
				  "into it",
				  path),
			"link it without -static");

	struct cursor joined;
	if (elf_file_section(program, JOINED_CODE_SECTION, &joined))
		return error_hint(
			error_new("%s was rewritten by `hotseat accel` and has two copies "
				  "of its functions, so calls would be counted twice",
				  path),
			"trace the original executable, or use `hotseat record`");

	struct stat info;
	if (stat(path, &info) == 0 && (((info.st_mode & S_ISUID) && info.st_uid != getuid()) ||
				       ((info.st_mode & S_ISGID) && info.st_gid != getgid())))
		return error_hint(error_new("%s changes its user or group, so the tracer cannot be "
					    "loaded into it",
					    path),
				  "trace a copy without the set-id bits");
	return NULL;
}

static void tracer_release(struct tracer *tracer)
{
	live_patcher_release(&tracer->patcher);
	governor_release(&tracer->governor);
	trace_samples_release(&tracer->samples);
	runner_release(&tracer->runner);
	stub_returns_release(&tracer->stub_returns);
	collector_release(&tracer->collector);
	planner_release(&tracer->planner);
	catalog_release(&tracer->catalog);
	session_release(&tracer->session);
}

static double call_cost_ns(const struct tracer *tracer, double least_collecting_ns)
{
	double calls = (double)collector_call_count(tracer->collector);
	double program_ns = fmax(runner_pace(tracer->runner).sampled_ns,
				 (double)tick_clock_now_ns(&tracer->clock));
	return tracer->hook_cost_ns +
	       (calls * SPARSE_CALLS_NS < program_ns ? COLD_CALL_COST_NS : 0) +
	       fmax(collector_call_cost_ns(tracer->collector), least_collecting_ns);
}

static void note_pace(struct tracer *tracer)
{
	struct profile *profile = tracer->recording->profile;
	struct pace pace = runner_pace(tracer->runner);
	profile_set_count(profile, FACT_SAMPLING_COST_NS, pace.cost_ns);
	profile_set_count(profile, FACT_BURST_SAMPLED_NS, pace.burst_sampled_ns);
	if (pace.schedule.has_slowed)
		profile_set_count(profile, FACT_LOW_FREQUENCY_HZ,
				  pace_low_frequency_hz(pace.budget));
}

/// That of hotseat's threads, less what is part of the cost of each call.
static double tool_cpu_ns(const struct tracer *tracer)
{
	return fmax(0, (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - tracer->start_cpu_ns) -
			       (double)collector_work_on_calls_ns(tracer->collector));
}

static void note_progress(struct tracer *tracer)
{
	planner_note_outcomes(&tracer->planner);
	if (tracer->samples)
		trace_samples_note_counts(tracer->samples);
	note_pace(tracer);
	tracer->untraced_execs +=
		session_take_untraced_execs(tracer->session, !tracer->session->open);
	profile_set_count(tracer->recording->profile, FACT_UNTRACED_EXECS, tracer->untraced_execs);
	profile_set_count(tracer->recording->profile, FACT_ELAPSED_NS,
			  tick_clock_now_ns(&tracer->clock));
}

static void answer_requests(struct tracer *tracer)
{
	AUTO(vec_release) pid_list askers = {0};
	planner_answer_requests(&tracer->planner, &askers);
	if (tracer->planner.is_live)
		live_patcher_note_active(&tracer->patcher, &askers,
					 tick_clock_now_ns(&tracer->clock), true);
}

static void take_samples(struct tracer *tracer)
{
	if (!tracer->samples)
		return;
	AUTO(vec_release) pid_list active = {0};
	const weight_list *weights =
		trace_samples_add(tracer->samples, runner_take_samples(tracer->runner), &active);
	if (!tracer->planner.is_live)
		return;
	governor_add_samples(&tracer->governor, weights);
	live_patcher_note_active(&tracer->patcher, &active, tick_clock_now_ns(&tracer->clock),
				 false);
}

static void correct_selection(struct tracer *tracer)
{
	struct budget *budget = &tracer->governor.budget;
	budget->call_ns = call_cost_ns(tracer, COLLECTING_COST_NS);
	governor_review(&tracer->governor, tick_clock_now_ns(&tracer->clock));
	live_patcher_serve(&tracer->patcher, &tracer->clock);
}

/// Does what is waiting to be done, then sleeps until there is more, for `wait_ns` at most.
/// `doorbell` is the doorbell's value from before the caller last looked at the child.
static void serve(struct tracer *tracer, uint32_t doorbell, uint64_t wait_ns)
{
	answer_requests(tracer);
	collector_drain(tracer->collector);
	take_samples(tracer);
	if (tracer->planner.is_live)
		correct_selection(tracer);
	if (clock_now_ns() >= tracer->next_flush_ns) {
		collector_sweep(tracer->collector);
		note_progress(tracer);
		tracer->governor.budget.upkeep_ns =
			runner_pace(tracer->runner).cost_ns + tool_cpu_ns(tracer);
		recording_flush(tracer->recording);
		tracer->next_flush_ns = clock_now_ns() + FLUSH_PERIOD_NS;
	}
	uint64_t now_ns = clock_now_ns();
	if (now_ns < tracer->next_flush_ns)
		futex_wait(&tracer->session->shared->doorbell, doorbell,
			   MIN(wait_ns, tracer->next_flush_ns - now_ns));
}

static const struct program_end *follow_program(struct tracer *tracer)
{
	for (;;) {
		uint32_t doorbell = tracer->session->shared->doorbell;
		const struct program_end *end =
			supervisor_program_end(runner_supervisor(tracer->runner));
		if (end)
			return end;
		serve(tracer, doorbell, FLUSH_PERIOD_NS);
	}
}

/// A daemon's work is done by a descendant of the process that was started.
static void follow_descendants(struct tracer *tracer)
{
	uint64_t start_ns = clock_now_ns();
	uint64_t deadline_ns = start_ns + GRACE_NS;
	bool announced = false;
	while (session_has_process(tracer->session) && clock_now_ns() < deadline_ns) {
		serve(tracer, tracer->session->shared->doorbell, LINGERING_WAIT_NS);
		if (!session_has_traced_process(tracer->session) ||
		    supervisor_was_interrupted(runner_supervisor(tracer->runner)))
			continue;
		deadline_ns = clock_now_ns() + GRACE_NS;
		if (!announced && clock_now_ns() > start_ns + GRACE_NS) {
			tracer->options->on_waiting();
			announced = true;
		}
	}
	if (session_has_traced_process(tracer->session))
		profile_set_fact(
			tracer->recording->profile,
			(struct fact){
				.name = FACT_STOPPED_EARLY,
				.text = "hotseat was stopped while background processes ran on"});
}

static void note_end_of_program(struct tracer *tracer, const struct program_end *end)
{
	int wait_status = end->wait_status;
	profile_set_count(tracer->recording->profile, FACT_USER_NS, end->user_ns);
	profile_set_count(tracer->recording->profile, FACT_SYSTEM_NS, end->system_ns);
	profile_set_fact(tracer->recording->profile,
			 (struct fact){.name = FACT_EXIT_STATUS,
				       .number = process_shell_status(wait_status)});
	if (WIFSIGNALED(wait_status))
		profile_set_count(tracer->recording->profile, FACT_SIGNAL, WTERMSIG(wait_status));
	// If the program was killed, its open calls end now, and not when its descendants do.
	collector_drain(tracer->collector);
	collector_sweep(tracer->collector);
}

static void finish(struct tracer *tracer, const struct trace_choice *choice)
{
	struct recording *recording = tracer->recording;
	const struct trace_session *shared = tracer->session->shared;
	session_end(tracer->session);
	collector_finish(tracer->collector);
	runner_finish(tracer->runner);
	take_samples(tracer);
	note_progress(tracer);
	profile_set_count(recording->profile, FACT_CALL_COST_NS, call_cost_ns(tracer, 0));
	profile_set_count(recording->profile, FACT_TOOL_CPU_NS, tool_cpu_ns(tracer));

	if (shared->process_count == 0)
		recording_warn(recording,
			       error_hint(error_new("the tracer never started in the program"),
					  "it needs glibc's dynamic loader and Linux 4.14"));
	else
		choice_warn_of_unmatched(choice, recording);
	if (shared->missed_modules > 0)
		recording_warn_of_missing_calls(
			recording,
			error_new("%u modules are not traced: their process could not attach "
				  "hotseat's shared memory, or has too many",
				  shared->missed_modules));
	recording_finish(recording);
}

static uint32_t ring_events_for(size_t buffer_bytes)
{
	uint32_t events = 1;
	while (events * sizeof(struct wire_event) < buffer_bytes)
		events *= 2;
	return events;
}

static void describe_sampler(struct tracer *tracer)
{
	struct recording *recording = tracer->recording;
	struct sampler_method method = runner_method(tracer->runner);
	if (method.frequency_hz == 0) {
		if (method.note)
			recording_warn(
				recording,
				error_new("nothing is sampled, so hot functions that were not "
					  "chosen go unnoticed: %s",
					  method.note));
		return;
	}
	sampler_method_describe(method, recording->profile);
	tracer->samples =
		trace_samples_new(&tracer->catalog, &tracer->session->shared->live, recording);
}

static struct error *prepare(struct tracer *tracer, struct trace_choice *choice,
			     char *const *settings)
{
	const struct trace_options *options = tracer->options;
	tracer->catalog = (struct catalog){
		.profile = tracer->recording->profile,
		.debug_folders = tracer->recording->debug_folders,
		.program_to_ask_for = options->use_debuginfod ? options->program_path : NULL,
	};
	tracer->planner = (struct planner){
		.choice = choice,
		.catalog = &tracer->catalog,
		.recording = tracer->recording,
		.session = tracer->session,
		.is_live = !options->is_fixed,
		.program_path = options->program_path,
	};
	// Meanwhile the kernel is getting ready to sample.
	planner_plan_program(&tracer->planner);
	tracer->collector = collector_new(tracer->session, &tracer->planner.sites, &tracer->clock,
					  tracer->recording, &options->counters);
	tracer->stub_returns.live = &tracer->session->shared->live;
	struct runner_options runner_options = {
		.argv = options->argv,
		.settings = settings,
		.takes_samples = options->takes_samples,
		.budget = options->budget,
		// A rank that sleeps makes the others wait, and has no samples of CPU time to show
		// where.
		.off_cpu = profile_is_of_job(tracer->recording->profile),
		.returns = stub_returns_finder(&tracer->stub_returns),
		.doorbell = &tracer->session->shared->doorbell,
	};
	struct error *err = runner_new(&runner_options, &tracer->runner);
	if (err)
		return err;
	// An alarm is to be answered before its function has used up the budget. The program
	// inherits from the runner's thread, which exists by now.
	if (!options->is_fixed)
		scheduling_ask_for_quick_wakeups();
	describe_sampler(tracer);
	tracer->governor = (struct governor){
		.planner = &tracer->planner,
		.collector = tracer->collector,
		.spares_named = options->spares_named,
		.has_samples = tracer->samples != NULL,
		.budget.share = options->budget,
	};
	tracer->patcher =
		(struct live_patcher){.planner = &tracer->planner, .runner = tracer->runner};
	return NULL;
}

struct error *trace_run(const struct trace_options *options, struct trace_choice *choice,
			struct recording *recording, struct trace_outcome *out)
{
	*out = (struct trace_outcome){.is_own_failure = true};
	AUTO(tracer_release)
	struct tracer tracer = {.options = options,
				.recording = recording,
				.clock = options->clock,
				.start_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)};
	AUTO(string_list_release) string_list settings = {0};
	struct error *err = preload_settings(RUNTIME_LIBRARY, &settings);
	if (err)
		return err;
	err = session_open(ring_events_for(options->buffer_bytes), options->max_wait_ns,
			   &tracer.clock, &tracer.session);
	if (err)
		return err;
	string_list_adopt(&settings, session_setting(tracer.session));
	err = prepare(&tracer, choice, settings.items);
	if (err)
		return err;
	tick_clock_start(&tracer.clock);
	tick_clock_describe(&tracer.clock, recording->profile);
	tracer.hook_cost_ns = 2 * tick_clock_reading_ns(&tracer.clock) + HOOK_COST_NS;
	profile_set_count(recording->profile, FACT_PREPARE_NS,
			  clock_now_ns() - options->clock.calibration_ns);
	err = runner_start_program(tracer.runner);
	out->is_own_failure = false;
	if (err)
		return err;

	const struct program_end *end = follow_program(&tracer);
	note_end_of_program(&tracer, end);
	follow_descendants(&tracer);
	finish(&tracer, choice);
	out->exit_status = process_shell_status(end->wait_status);
	return NULL;
}
