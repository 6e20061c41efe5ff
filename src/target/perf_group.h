/// The perf events that sample some threads and all that they start, with a pair of rings for each
/// CPU: one for samples, and one for news of mappings and threads, which a flood of samples must
/// not crowd out. Records of context switches have a third.
#pragma once

#include "base/index_map.h"
#include "target/perf_event.h"
#include "target/perf_ring.h"

/// The registers in each sample, by perf's numbering: all but the flags and the segments.
#define PERF_SAMPLED_REGISTERS UINT64_C(0xff01ff)

enum {
	/// A sample without a stack still has this much of it, for the variables there.
	PERF_POINT_STACK_BYTES = 128
};

enum perf_gear {
	PERF_GEAR_FULL,
	PERF_GEAR_LOW,
	PERF_GEAR_OFF,
};

struct perf_request {
	const struct event_kind *const *events;
	size_t event_count;
	uint32_t frequency_hz;
	/// If not 0, that of the low gear, which samples CPU time alone.
	uint32_t low_frequency_hz;
	/// If not 0, events other than CPU time are sampled once in this many.
	uint64_t period;
	/// Sample the kernel too, where that is permitted.
	bool wants_kernel;
	/// Smaller rings, and shorter copies of the stack.
	bool is_light;
	/// In a parallel job, this is the only group on the host, and follows the other ranks too.
	bool covers_all_ranks;
	/// Record each context switch.
	bool wants_switches;
	/// If not 0, CPU time in user code is also sampled this often without the stack.
	uint32_t point_frequency_hz;
	/// Is sampled like that too, as a measure of the work done.
	struct periodic_event work;
};

/// What a source has for its `event` if that is none of the request's.
#define PERF_SOURCE_NEWS NO_INDEX
#define PERF_SOURCE_SWITCHES (NO_INDEX - 1)
#define PERF_SOURCE_POINTS (NO_INDEX - 2)
#define PERF_SOURCE_WORK (NO_INDEX - 3)

/// One event, opened on one thread and CPU. Those that inherit it have the same id.
struct perf_source {
	int fd;
	int cpu;
	/// Index in the request's events, or a PERF_SOURCE_ value.
	uint32_t event;
	/// What each sample stands for, or 0 if the samples say.
	uint64_t period;
	/// The gear in which it samples.
	enum perf_gear gear;
};

static inline bool perf_source_has_samples(const struct perf_source *source)
{
	return source->event != PERF_SOURCE_NEWS && source->event != PERF_SOURCE_SWITCHES;
}

static inline bool perf_source_has_points(const struct perf_source *source)
{
	return source->event == PERF_SOURCE_POINTS || source->event == PERF_SOURCE_WORK;
}

struct perf_cpu {
	int number;
	struct perf_ring samples;
	struct perf_ring news;
	/// Closed unless switches were asked for.
	struct perf_ring switches;
};

struct perf_group {
	struct perf_request request;
	/// What the kernel turned out to allow.
	bool samples_kernel;
	bool has_build_ids;
	bool counts_losses;
	uint32_t stack_copy_bytes;

	VEC(struct perf_cpu) cpus;
	VEC(struct perf_source) sources;
	/// From an event's id to its index in `sources`.
	struct index_map by_id;

	enum perf_gear gear;
	enum perf_gear previous_gear;
	uint64_t shift_ns;
	pid_t own_pid;
};

/// Makes the rings, as large as the limit on locked memory allows. The request is borrowed.
MUST_CHECK struct error *perf_group_open(const struct perf_request *request,
					 struct perf_group **out);
void perf_group_close(struct perf_group *group);
DEFINE_RELEASE(perf_group, perf_group_close)

/// True if the rings are too small for full copies of the stack.
bool perf_group_is_cramped(const struct perf_group *group);

/// Samples the next program that the calling thread starts, from its exec on.
MUST_CHECK struct error *perf_group_add_next_child(struct perf_group *group);
/// Samples a thread from now on. That it has just ended is no error.
MUST_CHECK struct error *perf_group_add_thread(struct perf_group *group, pid_t tid);
void perf_group_stop(struct perf_group *group);

/// Changes how often all threads are sampled. Drain the rings before the next shift.
void perf_group_shift(struct perf_group *group, enum perf_gear gear);
/// False for a sample that is a side effect of shifting, and must be left out.
bool perf_group_vet_sample(struct perf_group *group, uint32_t source, pid_t pid, uint64_t time_ns);

struct perf_losses {
	uint64_t samples;
	uint64_t news;
	uint64_t switches;
};

/// Reads the kernel's own counts of dropped records, which also cover those that no later record
/// announced. Kernels before 6.0 give 0.
struct perf_losses perf_group_losses(const struct perf_group *group);
