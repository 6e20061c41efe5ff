#include "trace/runner.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "target/segment.h"

enum {
	/// A stop under ptrace costs the program about ten times what a perf sample does.
	PTRACE_FREQUENCY_DIVISOR = 10,
	/// Samples are handed on after this fraction of the time that the program has run, so a hot
	/// function is found soon in a short run, and a long one is seldom disturbed.
	HANDOVER_FRACTION = 8,
};
#define SHORTEST_HANDOVER_NS (10 * NS_PER_MS)
#define LONGEST_HANDOVER_NS (200 * NS_PER_MS)
#define SHORTEST_LOOK_PAUSE_NS (100 * NS_PER_MS)

struct runner {
	struct runner_options options;
	struct supervisor *supervisor;
	struct sampler_options sampler_options;
	const struct event_kind *event;
	/// NULL if there is none.
	struct sampler *sampler;
	struct sampler_method method;
	struct error *no_sampler;
	uint64_t start_ns;

	pthread_t thread;
	bool has_thread;
	/// The job that the thread is to do next, or NULL.
	void (*_Atomic job)(struct runner *runner);
	sem_t job_done;
	void (*callers_job)(void *context, struct sampler *sampler);
	void *callers_context;
	struct error *start_error;
	bool is_sampling;
	bool is_closing;

	/// The thread of the newest sample. Its tid is 0 once its switches have been looked at.
	struct sampled_thread last_sampled;
	uint64_t look_ns;
	/// By serial: what each thread had done at the last such look.
	VEC(struct thread_activity) activities;

	/// Guards the filler, and changes to the pace.
	pthread_mutex_t mutex;
	struct pace pace;
	struct batch_filler filler;
	struct sample_batch taken;
};

static void take_sample(void *context, const struct sample *sample)
{
	struct runner *runner = context;
	pthread_mutex_lock(&runner->mutex);
	struct sample weighed = *sample;
	if (sample->metric == RUNNER_CPU_METRIC) {
		weighed.value = pace_count_samples(&runner->pace, sample->count, sample->value);
		runner->last_sampled = *sample->thread;
	}
	batch_filler_take(&runner->filler, &weighed);
	// The batch may be taken at any moment, and must then have this sample's modules.
	batch_filler_complete(&runner->filler, runner->sampler);
	pthread_mutex_unlock(&runner->mutex);
}

/// Returns true if there are samples.
static bool complete_batch(struct runner *runner)
{
	pthread_mutex_lock(&runner->mutex);
	bool has_samples =
		batch_filler_complete(&runner->filler, runner->sampler)->samples.count > 0;
	pthread_mutex_unlock(&runner->mutex);
	return has_samples;
}

static void ring(struct runner *runner)
{
	++*runner->options.doorbell;
	futex_wake_all(runner->options.doorbell);
}

static void look_at_switches(struct runner *runner, uint64_t now_ns)
{
	if (now_ns < MAX(runner->look_ns, runner->start_ns) + SHORTEST_LOOK_PAUSE_NS)
		return;
	runner->look_ns = now_ns;
	struct sampled_thread thread = runner->last_sampled;
	runner->last_sampled.tid = 0;
	struct thread_activity now;
	if (!thread.tid || !proc_thread_activity(thread.tid, &now))
		return;
	while (runner->activities.count <= thread.serial)
		VEC_PUSH(&runner->activities, (struct thread_activity){0});
	struct thread_activity *before = &runner->activities.items[thread.serial];
	pthread_mutex_lock(&runner->mutex);
	if (now.runs >= before->runs && now.cpu_ns >= before->cpu_ns)
		pace_note_switches(&runner->pace, now.runs - before->runs,
				   now.cpu_ns - before->cpu_ns);
	pthread_mutex_unlock(&runner->mutex);
	*before = now;
}

static void keep_pace(struct runner *runner, uint64_t age_ns)
{
	const struct pace_schedule *current = &runner->pace.schedule;
	struct pace_schedule next =
		pace_review(&runner->pace, age_ns, sampler_thread_count(runner->sampler));
	// The samples that this brings in are weighed by the old stride.
	if (next.gear != current->gear || next.stride != current->stride)
		sampler_shift(runner->sampler, next.gear);
	pthread_mutex_lock(&runner->mutex);
	runner->pace.schedule = next;
	pthread_mutex_unlock(&runner->mutex);
}

/// Returns when it is next due.
static uint64_t hand_over(struct runner *runner, uint64_t now_ns)
{
	look_at_switches(runner, now_ns);
	if (complete_batch(runner))
		ring(runner);
	uint64_t pause_ns = (now_ns - runner->start_ns) / HANDOVER_FRACTION;
	return now_ns + MIN(MAX(pause_ns, SHORTEST_HANDOVER_NS), LONGEST_HANDOVER_NS);
}

static void *serve(void *argument)
{
	struct runner *runner = argument;
	const struct pace_schedule *schedule = &runner->pace.schedule;
	uint64_t handover_ns = 0;
	bool end_is_told = false;
	while (!runner->is_closing) {
		if (!runner->is_sampling)
			supervisor_await_signals(runner->supervisor);
		else if (schedule->stride > 1)
			sampler_run(runner->sampler,
				    MIN(handover_ns, runner->start_ns + schedule->review_ns));
		else
			sampler_run(runner->sampler, handover_ns);

		void (*job)(struct runner *) = atomic_exchange(&runner->job, NULL);
		if (job) {
			job(runner);
			sem_post(&runner->job_done);
		}
		uint64_t now_ns = clock_now_ns();
		if (runner->is_sampling && now_ns >= handover_ns)
			handover_ns = hand_over(runner, now_ns);
		if (runner->is_sampling)
			keep_pace(runner, now_ns - runner->start_ns);
		if (!end_is_told && supervisor_program_end(runner->supervisor)) {
			ring(runner);
			end_is_told = true;
		}
	}
	return NULL;
}

static void call(struct runner *runner, void (*job)(struct runner *runner))
{
	runner->job = job;
	pthread_kill(runner->thread, SIGCHLD);
	while (sem_wait(&runner->job_done) != 0)
		continue;
}

static void open_sampler(struct runner *runner)
{
	double budget = runner->options.budget;
	runner->event = event_cpu_time();
	runner->sampler_options = (struct sampler_options){
		.events = &runner->event,
		.event_count = 1,
		.frequency_hz = pace_full_frequency_hz(budget),
		.low_frequency_hz = pace_low_frequency_hz(budget),
		.ptrace_frequency_hz =
			MAX(pace_full_frequency_hz(budget) / PTRACE_FREQUENCY_DIVISOR, 1),
		.off_cpu = runner->options.off_cpu,
		.wants_kernel = true,
		.is_light = true,
		.returns = runner->options.returns,
	};
	struct sample_sink sink = {.take = take_sample, .context = runner};
	runner->no_sampler =
		sampler_new(&runner->sampler_options, sink, runner->supervisor, &runner->sampler);
	if (runner->no_sampler)
		runner->method.note = runner->no_sampler->message;
	else
		runner->method = sampler_method(runner->sampler);
	runner->pace = pace_start(budget, runner->method.uses_ptrace);
}

struct error *runner_new(const struct runner_options *options, struct runner **out)
{
	AUTO(runner_release) struct runner *runner = memory_new(1, sizeof(*runner));
	runner->options = *options;
	sem_init(&runner->job_done, false, 0);
	pthread_mutex_init(&runner->mutex, NULL);
	struct error *err = supervisor_new(&runner->supervisor);
	if (err)
		return err;
	errno = pthread_create(&runner->thread, NULL, serve, runner);
	if (errno)
		return error_hint(error_errno("cannot start a thread to watch the program"),
				  "see `ulimit -u`");
	runner->has_thread = true;
	if (options->takes_samples)
		call(runner, open_sampler);
	*out = TAKE(runner);
	return NULL;
}

static void close_down(struct runner *runner)
{
	runner->is_sampling = false;
	runner->is_closing = true;
	sampler_release(&runner->sampler);
}

void runner_free(struct runner *runner)
{
	if (runner->has_thread) {
		call(runner, close_down);
		pthread_join(runner->thread, NULL);
	}
	supervisor_release(&runner->supervisor);
	error_free(runner->no_sampler);
	batch_filler_release(&runner->filler);
	sample_batch_release(&runner->taken);
	vec_release(&runner->activities);
	sem_destroy(&runner->job_done);
	pthread_mutex_destroy(&runner->mutex);
	free(runner);
}

struct sampler_method runner_method(const struct runner *runner)
{
	return runner->method;
}

const struct supervisor *runner_supervisor(const struct runner *runner)
{
	return runner->supervisor;
}

static void start_program(struct runner *runner)
{
	runner->start_ns = clock_now_ns();
	runner->start_error = supervisor_start(
		runner->supervisor, (struct process_options){.argv = runner->options.argv,
							     .settings = runner->options.settings});
	runner->is_sampling = runner->sampler && !runner->start_error;
	if (runner->is_sampling)
		sampler_begin(runner->sampler);
}

struct error *runner_start_program(struct runner *runner)
{
	call(runner, start_program);
	return TAKE(runner->start_error);
}

const struct sample_batch *runner_take_samples(struct runner *runner)
{
	sample_batch_clear(&runner->taken);
	pthread_mutex_lock(&runner->mutex);
	struct sample_batch empty = runner->taken;
	runner->taken = runner->filler.batch;
	runner->filler.batch = empty;
	pthread_mutex_unlock(&runner->mutex);
	return &runner->taken;
}

struct pace runner_pace(struct runner *runner)
{
	pthread_mutex_lock(&runner->mutex);
	struct pace pace = runner->pace;
	pthread_mutex_unlock(&runner->mutex);
	return pace;
}

static void do_callers_job(struct runner *runner)
{
	runner->callers_job(runner->callers_context, runner->sampler);
}

bool runner_call(struct runner *runner, void (*job)(void *context, struct sampler *sampler),
		 void *context)
{
	if (!runner->sampler)
		return false;
	runner->callers_job = job;
	runner->callers_context = context;
	call(runner, do_callers_job);
	return true;
}

static void stop_sampling(struct runner *runner)
{
	runner->is_sampling = false;
	sampler_finish(runner->sampler);
	complete_batch(runner);
}

void runner_finish(struct runner *runner)
{
	if (runner->sampler)
		call(runner, stop_sampling);
}
