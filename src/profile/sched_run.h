/// How a program's threads were scheduled: what `hotseat sched` counts, and how a profile holds it.
#pragma once

#include "profile/profile.h"

/// The metrics that a profile of this kind has besides METRIC_CPU_TIME and METRIC_OFF_CPU_TIME.
#define METRIC_VOLUNTARY_SWITCHES "voluntary-switches"
#define METRIC_INVOLUNTARY_SWITCHES "involuntary-switches"

enum {
	/// Bucket 0 has the slices under 2 us, and each next one those up to twice as long. The
	/// last is open.
	SLICE_BUCKETS = 22,
	MOST_SCHED_PERIODS = 256,
};

/// Of one thread, or summed over several. A slice is one stay on a CPU.
struct sched_counts {
	/// These four make up the time for which the thread was watched. A switch straight from one
	/// of the program's threads to another is running time of the second, as for the kernel.
	uint64_t running_ns;
	uint64_t waiting_ns;
	uint64_t blocked_ns;
	/// Records were lost.
	uint64_t unknown_ns;
	/// The wake-ups for which the kernel's own sum was not read in time, and the part of
	/// `waiting_ns` that is estimated for them from the others.
	uint64_t unread_wakeups;
	uint64_t estimated_waiting_ns;

	/// It blocked.
	uint64_t voluntary;
	/// It could have gone on: it was preempted, or it yielded.
	uint64_t involuntary;
	/// Of each of those two, the switches straight to another thread of the program. After the
	/// others, the CPU went idle or to another program.
	uint64_t voluntary_handoffs;
	uint64_t involuntary_handoffs;
	/// The involuntary ones that came long before the slice could have been used up.
	uint64_t early_preemptions;
	/// Slices that began on another CPU than the last.
	uint64_t migrations;

	uint64_t slices[SLICE_BUCKETS];
	uint64_t longest_slice_ns;
};

struct sched_thread {
	struct thread_id id;
	/// When watching it began, from the start of the run.
	uint64_t start_ns;
	struct sched_counts counts;
};

/// A stretch of the run. Its times are summed over the threads.
struct sched_period {
	uint64_t running_ns;
	uint64_t waiting_ns;
	uint64_t switches;
	/// By affinity and quota.
	double usable_cores;
};

/// A zeroed one is empty.
struct sched_run {
	/// False where perf events are denied. All then comes from looking at /proc now and then,
	/// and there are no samples, slices or handoffs.
	bool has_records;
	/// Records of switches that the kernel dropped. A switch has two.
	uint64_t lost_records;
	uint64_t elapsed_ns;

	/// The switches of the run. They are those in `all` unless some went unseen and the
	/// kernel's own counts are known.
	uint64_t voluntary;
	uint64_t involuntary;
	/// By getrusage(), which is known only for a program that hotseat started and saw end.
	bool has_kernel_counts;
	uint64_t kernel_voluntary;
	uint64_t kernel_involuntary;

	/// The CPU time of the run, with what watching added to it.
	uint64_t cpu_ns;
	/// Its parts, which the kernel tells apart only at its ticks. Both are 0 if unknown.
	uint64_t user_ns;
	uint64_t system_ns;

	/// What the program could use for most of its CPU time: the lesser of the CPUs that its
	/// threads were allowed, and of the quota of its control group, which is 0 if it has none.
	double usable_cores;
	double allowed_cpus;
	double quota_cores;
	/// The most threads that were alive at once.
	uint64_t peak_threads;
	/// The resident set of its largest process, and the machine's largest cache; 0 if unknown.
	uint64_t peak_memory_bytes;
	uint64_t cache_bytes;

	/// hotseat's own threads, while the program ran.
	uint64_t own_cpu_ns;
	uint64_t own_wakeups;
	/// The running time and the switches while sampling was on.
	uint64_t sampled_running_ns;
	uint64_t sampled_switches;
	/// Those of the switches at which the kernel had to stop and start the samples' timer.
	uint64_t sampled_timed_switches;
	uint64_t point_samples;
	uint64_t stack_samples;

	struct sched_counts all;
	VEC(struct sched_thread) threads;
	/// The last period ends with the run.
	uint64_t period_ns;
	VEC(struct sched_period) periods;
};

static inline uint64_t sched_counts_switches(const struct sched_counts *counts)
{
	return counts->voluntary + counts->involuntary;
}

static inline uint64_t sched_counts_whole_ns(const struct sched_counts *counts)
{
	return counts->running_ns + counts->waiting_ns + counts->blocked_ns + counts->unknown_ns;
}

void sched_counts_add(struct sched_counts *sum, const struct sched_counts *part);
void sched_counts_add_slice(struct sched_counts *counts, uint64_t length_ns);
uint64_t sched_counts_slices(const struct sched_counts *counts);
/// The length that `share` of the slices stay under, within a factor of two; 0 if there are none.
double sched_counts_slice_quantile_ns(const struct sched_counts *counts, double share);
/// Where a bucket of slices begins.
uint64_t slice_bucket_start_ns(size_t bucket);

/// How long a period lasted.
uint64_t sched_period_length_ns(const struct sched_run *run, size_t index);

/// Sets the facts that hold the run. The profile must define its threads.
void sched_run_store(const struct sched_run *run, struct profile *profile);
/// Returns false if the profile has no such facts, as when hotseat was killed, or if it is
/// merged from several, as these figures do not add up.
bool sched_run_load(const struct profile *profile, struct sched_run *out);
void sched_run_release(struct sched_run *run);

/// The run's `lost_records`, or 0 for another kind of profile.
uint64_t sched_lost_records(const struct profile *profile);
bool profile_is_sched(const struct profile *profile);
