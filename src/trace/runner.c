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
#define LONGEST_HANDOVER_NS (50 * NS_PER_MS)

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

	/// Guards the filler.
	pthread_mutex_t mutex;
	struct batch_filler filler;
	struct sample_batch taken;
};

static void take_sample(void *context, const struct sample *sample)
{
	struct runner *runner = context;
	pthread_mutex_lock(&runner->mutex);
	batch_filler_take(&runner->filler, sample);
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

static void *serve(void *argument)
{
	struct runner *runner = argument;
	uint64_t handover_ns = 0;
	bool end_is_told = false;
	while (!runner->is_closing) {
		if (runner->is_sampling)
			sampler_run(runner->sampler, handover_ns);
		else
			supervisor_await_signals(runner->supervisor);

		void (*job)(struct runner *) = atomic_exchange(&runner->job, NULL);
		if (job) {
			job(runner);
			sem_post(&runner->job_done);
		}
		uint64_t now_ns = clock_now_ns();
		if (runner->is_sampling && now_ns >= handover_ns) {
			if (complete_batch(runner))
				ring(runner);
			uint64_t pause_ns = (now_ns - runner->start_ns) / HANDOVER_FRACTION;
			handover_ns = now_ns +
				      MIN(MAX(pause_ns, SHORTEST_HANDOVER_NS), LONGEST_HANDOVER_NS);
		}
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
	runner->event = event_cpu_time();
	runner->sampler_options = (struct sampler_options){
		.events = &runner->event,
		.event_count = 1,
		.frequency_hz = runner->options.frequency_hz,
		.ptrace_frequency_hz =
			MAX(runner->options.frequency_hz / PTRACE_FREQUENCY_DIVISOR, 1),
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
	if (options->frequency_hz)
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
	runner->start_error = supervisor_start(runner->supervisor, runner->options.argv,
					       runner->options.settings);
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
