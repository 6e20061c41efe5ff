/// Samples the stacks of a program and all that it starts: by perf events, or where those are
/// denied, under ptrace. All calls must come from the thread that made it.
#pragma once

#include "profile/profile.h"
#include "sample/observer.h"
#include "target/perf_group.h"
#include "target/supervisor.h"

struct sampler;

struct sampler_options {
	/// At least one. They are the metrics 0, 1 and so on.
	const struct event_kind *const *events;
	size_t event_count;
	/// 0 for the default of the method that is used.
	uint32_t frequency_hz;
	/// If not 0, that of the low gear. CPU time must then be the only event.
	uint32_t low_frequency_hz;
	/// If not 0, what to use in their place under ptrace.
	uint32_t ptrace_frequency_hz;
	/// If not 0, events other than CPU time are sampled once in this many.
	uint64_t period;
	bool off_cpu;
	bool wants_kernel;
	/// Do not try perf events.
	bool prefers_ptrace;
	/// With perf events, cost as little as possible: start quickly, and leave deep stacks cut.
	/// Time off the CPU is then sampled in main threads only, as far as that is allowed.
	bool is_light;
	/// Is told of every thread and context switch; or NULL. No thread is then ever stopped,
	/// which would add switches: where perf events are denied, only time off the CPU is
	/// sampled.
	const struct thread_observer *observer;
	/// Its function may be NULL.
	struct return_finder returns;
	/// The process to attach to, or 0 for the program that the supervisor starts next.
	pid_t pid;
};

struct sampler_method {
	bool uses_ptrace;
	/// It has neither perf events nor ptrace.
	bool only_polls;
	bool samples_kernel;
	uint32_t frequency_hz;
	/// What is second best about it, and the remedy; or NULL.
	const char *note;
};

/// Sampling of an attached process begins at once. If nothing would work, this fails before any
/// program is started. It borrows its arguments.
MUST_CHECK struct error *sampler_new(const struct sampler_options *options, struct sample_sink sink,
				     struct supervisor *supervisor, struct sampler **out);
void sampler_free(struct sampler *sampler);
DEFINE_RELEASE(sampler, sampler_free)

/// Call this once the supervisor has started the program, or at once if attached.
void sampler_begin(struct sampler *sampler);
/// Takes samples and handles the supervisor's signals. Returns at `deadline_ns` of clock_now_ns()
/// at the latest, and soon after a signal or the end of a process.
void sampler_run(struct sampler *sampler, uint64_t deadline_ns);
/// Changes how often perf events sample, and gives the sink all samples from before that.
void sampler_shift(struct sampler *sampler, enum perf_gear gear);
/// Stops all threads of a process, runs the action, and lets them go on. If that cannot be done
/// now, or not unnoticed, returns why, as a static string.
const char *sampler_pause(struct sampler *sampler, pid_t pid, struct pause_action action);
/// Appends the processes that are being sampled.
void sampler_list_processes(const struct sampler *sampler, pid_list *out);
/// Takes the last samples, and lets go of the processes. Returns how many are still running.
size_t sampler_finish(struct sampler *sampler);

struct sampler_method sampler_method(const struct sampler *sampler);
/// Sets the facts that tell of it.
void sampler_method_describe(struct sampler_method method, struct profile *profile);
struct sampler_counts sampler_counts(const struct sampler *sampler);
/// All that it has met, ended or not.
uint32_t sampler_thread_count(const struct sampler *sampler);
bool sampler_saw_several_processes(const struct sampler *sampler);
bool sampler_has_process(const struct sampler *sampler, pid_t pid);
size_t sampler_module_count(const struct sampler *sampler);
const struct sampled_module *sampler_module(const struct sampler *sampler, uint32_t index);
