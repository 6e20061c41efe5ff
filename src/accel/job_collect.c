#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "accel/job_parts.h"
#include "accel/rewriting/branch_counts.h"
#include "base/clock.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_S)
/// A worker that ends takes its counters with it, so workers are read this often.
#define READING_PERIOD_NS NS_PER_S

typedef struct error *counts_action(struct branch_counts *counts, pid_t pid, uint64_t load_bias);

/// Only the process itself must be readable: a worker may have ended, or may not have the image.
static struct error *for_each_process(const struct accel_job *job, struct branch_counts *counts,
				      counts_action *action)
{
	AUTO(vec_release) pid_list pids = {0};
	live_list_processes(job->program, &pids);
	VEC_FOREACH(pid, &pids) {
		struct error *err = action(counts, *pid, live_load_bias(job->program));
		if (err && *pid == job->state->pid)
			return err;
		error_free(err);
	}
	return NULL;
}

/// Unless a period is asked for, the run of a BINARY.inst so far is the profile.
static bool counts_whole_run(const struct accel_job *job)
{
	return accel_job_runs_instrumented_binary(job) && job->options.period_ns == 0 &&
	       job->config.period_s == 0;
}

static uint64_t choose_period_ns(const struct accel_job *job)
{
	if (job->options.period_ns)
		return job->options.period_ns;
	if (job->config.period_s)
		return job->config.period_s * NS_PER_S;
	if (!counts_whole_run(job))
		return DEFAULT_PERIOD_NS;
	uint64_t started_ns = job->state->start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	uint64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - started_ns;
	return DEFAULT_PERIOD_NS - MIN(age_ns, DEFAULT_PERIOD_NS);
}

/// The last profile stays for `snapshot` until there is a whole new one.
static struct error *write_profile(struct accel_job *job, const struct branch_counts *counts)
{
	AUTO(memory_release) char *draft = string_format("%s.new", job->profile_path);
	struct branch_summary summary;
	struct error *err = branch_counts_write(counts, draft, &summary);
	if (err)
		return err;
	if (rename(draft, job->profile_path) != 0)
		return error_errno("cannot write %s", job->profile_path);
	job->status.profiled_count = summary.active_function_count;
	job->status.matched_share = summary.matched_share;
	return NULL;
}

struct error *accel_job_collect(struct accel_job *job)
{
	AUTO(branch_counts_release) struct branch_counts *counts = NULL;
	struct error *err = branch_counts_open(&job->instrumented, &counts);
	if (!err && accel_job_runs_instrumented_binary(job) && !counts_whole_run(job))
		err = for_each_process(job, counts, branch_counts_begin);

	uint64_t end_ns = clock_now_ns() + choose_period_ns(job);
	for (bool is_last = false; !err && !is_last;) {
		uint64_t left_ns = end_ns - MIN(end_ns, clock_now_ns());
		is_last = left_ns <= READING_PERIOD_NS;
		err = vigil_sleep(&job->vigil, MIN(left_ns, READING_PERIOD_NS));
		err = err ?: for_each_process(job, counts, branch_counts_read);
	}
	// Making the profile takes a while, for which the program need not stay slow.
	err = err ?: accel_job_switch_to(job, NULL);
	return err ?: write_profile(job, counts);
}
