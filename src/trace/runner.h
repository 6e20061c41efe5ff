/// The thread that starts the program, handles its signals and samples it. Samples are thus taken
/// on time whatever the collector is doing, and hotseat's other children are not sampled.
#pragma once

#include "sample/batch.h"
#include "trace/pace.h"

struct runner;

/// The `metric` of its samples of CPU time. Any others are of time off the CPU.
enum {
	RUNNER_CPU_METRIC = 0
};

struct runner_options {
	/// As supervisor_start() has them.
	char *const *argv;
	char *const *settings;
	bool takes_samples;
	/// The share of the program's time that tracing it may cost.
	double budget;
	/// Also sample where main threads are blocked, as a second metric.
	bool off_cpu;
	struct return_finder returns;
	/// Gets one added, and is woken, when the program has ended or there are samples.
	_Atomic uint32_t *doorbell;
};

/// Prepares to sample, and starts no program yet. That nothing can be sampled is no error. The
/// caller frees *out with runner_free().
MUST_CHECK struct error *runner_new(const struct runner_options *options, struct runner **out);
void runner_free(struct runner *runner);
DEFINE_RELEASE(runner, runner_free)

/// Its frequency is 0 if there is no sampler. The note then says why, unless none was asked for.
struct sampler_method runner_method(const struct runner *runner);
/// Only for asking how the program has ended, and whether hotseat was interrupted.
const struct supervisor *runner_supervisor(const struct runner *runner);

MUST_CHECK struct error *runner_start_program(struct runner *runner);
/// The samples since the last call. They are valid until the next.
const struct sample_batch *runner_take_samples(struct runner *runner);
/// How the program has been sampled so far, and at what cost.
struct pace runner_pace(struct runner *runner);
/// Runs a job on the runner's thread, and waits for it. Returns false if there is no sampler.
bool runner_call(struct runner *runner, void (*job)(void *context, struct sampler *sampler),
		 void *context);
/// Stops sampling. The last samples can then be taken.
void runner_finish(struct runner *runner);
