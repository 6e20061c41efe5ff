#include "trace/trace.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/preload.h"
#include "profile/facts.h"
#include "target/supervisor.h"
#include "trace/collector.h"
#include "trace/planner.h"

#define RUNTIME_LIBRARY "libhotseat-trace.so"

/// The file is never further behind the program than this and one idle wait.
#define FLUSH_PERIOD_NS (200 * NS_PER_MS)
#define IDLE_WAIT_NS (50 * NS_PER_MS)
/// Once the program has ended, nothing announces the end of its descendants.
#define LINGERING_WAIT_NS (5 * NS_PER_MS)
/// The time that a descendant gets to start being traced, or to act on a signal to stop.
#define GRACE_NS (300 * NS_PER_MS)

/// What the hooks cost besides their two readings of the clock, as `scripts/bench trace` finds it.
#define HOOK_COST_NS 10.0

struct tracer {
	const struct trace_options *options;
	struct recording *recording;
	struct tick_clock clock;
	struct session *session;
	struct planner *planner;
	struct collector *collector;
	struct supervisor *supervisor;

	uint64_t next_flush_ns;
	uint64_t untraced_execs;
};

struct error *trace_check_program(const struct elf_file *program)
{
	const char *path = elf_file_path(program);
	if (!elf_file_has_interpreter(program))
		return error_hint(
			error_new("%s is linked statically, so the tracer cannot be loaded "
				  "into it",
				  path),
			"link it without -static");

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
	supervisor_release(&tracer->supervisor);
	collector_release(&tracer->collector);
	planner_release(&tracer->planner);
	session_release(&tracer->session);
}

static void note_progress(struct tracer *tracer)
{
	planner_note_outcomes(tracer->planner);
	tracer->untraced_execs +=
		session_take_untraced_execs(tracer->session, !tracer->session->open);
	profile_set_count(tracer->recording->profile, FACT_UNTRACED_EXECS, tracer->untraced_execs);
	profile_set_count(tracer->recording->profile, FACT_ELAPSED_NS,
			  tick_clock_now_ns(&tracer->clock));
}

/// Does what is waiting to be done, then sleeps until there is more, for `wait_ns` at most.
/// `doorbell` is the doorbell's value from before the caller last looked at the child.
static void serve(struct tracer *tracer, uint32_t doorbell, uint64_t wait_ns)
{
	planner_answer_requests(tracer->planner, tracer->session);
	collector_drain(tracer->collector);
	if (clock_now_ns() >= tracer->next_flush_ns) {
		collector_sweep(tracer->collector);
		note_progress(tracer);
		recording_flush(tracer->recording);
		tracer->next_flush_ns = clock_now_ns() + FLUSH_PERIOD_NS;
	}
	futex_wait(&tracer->session->shared->doorbell, doorbell, wait_ns);
}

/// Returns the program's status as waitpid() gives it.
static int follow_program(struct tracer *tracer)
{
	for (;;) {
		uint32_t doorbell = tracer->session->shared->doorbell;
		const struct program_end *end = supervisor_program_end(tracer->supervisor);
		if (end)
			return end->wait_status;
		serve(tracer, doorbell, IDLE_WAIT_NS);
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
		    supervisor_was_interrupted(tracer->supervisor))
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

static void note_end_of_program(struct tracer *tracer, int wait_status)
{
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
	note_progress(tracer);
	profile_set_count(recording->profile, FACT_CALL_COST_NS,
			  2 * tick_clock_reading_ns(&tracer->clock) + HOOK_COST_NS +
				  collector_call_cost_ns(tracer->collector));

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

struct error *trace_run(const struct trace_options *options, struct trace_choice *choice,
			struct recording *recording, struct trace_outcome *out)
{
	*out = (struct trace_outcome){.is_own_failure = true};
	AUTO(tracer_release)
	struct tracer tracer = {
		.options = options, .recording = recording, .clock = options->clock};
	AUTO(string_list_release) string_list settings = {0};
	struct error *err = preload_settings(RUNTIME_LIBRARY, &settings);
	if (err)
		return err;
	err = session_open(ring_events_for(options->buffer_bytes), options->max_wait_ns,
			   &tracer.clock, &tracer.session);
	if (err)
		return err;
	string_list_adopt(&settings, session_setting(tracer.session));
	tracer.planner = planner_new(choice, recording);
	tracer.collector = collector_new(tracer.session, planner_sites(tracer.planner),
					 &tracer.clock, recording, &options->counters);

	err = supervisor_new(&tracer.supervisor);
	if (err)
		return err;
	tick_clock_start(&tracer.clock);
	tick_clock_describe(&tracer.clock, recording->profile);
	err = supervisor_start(tracer.supervisor, options->argv, settings.items);
	out->is_own_failure = !err;
	if (!err)
		err = supervisor_ring_on_signals(tracer.supervisor,
						 &tracer.session->shared->doorbell);
	if (err)
		return err;

	int wait_status = follow_program(&tracer);
	note_end_of_program(&tracer, wait_status);
	follow_descendants(&tracer);
	finish(&tracer, choice);
	out->exit_status = process_shell_status(wait_status);
	return NULL;
}
