#include "sched/calibration.h"

#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/cache.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/statistics.h"

/// A machine's speed drifts by about this much between a calibration and a run.
#define DRIFT 0.12
#define UNDISTURBED_SHARE 0.8
/// How long a calibration is kept if the machine was busy.
#define BUSY_LIFETIME_NS (120 * NS_PER_S)
#define ROUND_NS (6 * NS_PER_MS)
/// Each thread reads its clocks once in a round, which must be spread over many turns.
#define CROWDED_ROUND_NS (18 * NS_PER_MS)

enum {
	LAYOUT_VERSION = 2,
	ROUNDS = 5,
	FEW_THREADS = 8,
	SOME_THREADS = 24,
	MANY_THREADS = 128,
	MOST_THREADS = 2048,
	/// A ring with fewer switches was held up, and says nothing.
	MIN_SWITCHES = 4,
};

/// To a power of two. From 128 on, where the kernel's tables fill, also to the halves between.
static uint64_t round_thread_count(uint64_t count)
{
	if (count <= SOME_THREADS)
		return FEW_THREADS;
	double exponent = log2((double)MIN(count, MOST_THREADS));
	double steps = count > MANY_THREADS ? 2 : 1;
	return (uint64_t)round(exp2(round(steps * exponent) / steps));
}

/// What is to be measured: the first so many of each.
struct survey {
	uint64_t thread_count;
	size_t kind_count;
	size_t watch_count;
	/// The rounds in which threads that never block did not have their CPU to themselves.
	size_t busy_rounds;
	double costs_ns[ROUNDS][RING_WATCH_COUNT][SWITCH_KIND_COUNT];
};

/// A ring of threads that block has some preemptions too, where a woken thread takes the CPU from
/// its waker, and these are taken out.
static void time_kinds(struct survey *survey, enum ring_watch watch,
		       double out_ns[SWITCH_KIND_COUNT])
{
	for (enum switch_kind kind = 0; kind < survey->kind_count; kind++) {
		struct ring_plan plan = {kind, watch, survey->thread_count,
					 survey->thread_count > MANY_THREADS ? CROWDED_ROUND_NS
									     : ROUND_NS};
		struct ring_result ring;
		out_ns[kind] = NAN;
		if (!switch_ring_run(plan, &ring))
			continue;
		double cpu_ns = (double)ring.cpu_ns;
		survey->busy_rounds += kind == SWITCH_PREEMPTED && watch == RING_UNWATCHED &&
				       cpu_ns < UNDISTURBED_SHARE * (double)ring.elapsed_ns;
		uint64_t switches = kind == SWITCH_PREEMPTED ? ring.involuntary : ring.voluntary;
		if (kind != SWITCH_PREEMPTED && !isnan(out_ns[SWITCH_PREEMPTED]))
			cpu_ns -= fmin((double)ring.involuntary * out_ns[SWITCH_PREEMPTED],
				       cpu_ns / 2);
		if (switches >= MIN_SWITCHES)
			out_ns[kind] = cpu_ns / (double)switches;
	}
}

static void run_survey(struct survey *survey)
{
	for (size_t round = 0; round < ROUNDS; round++)
		for (size_t watch = 0; watch < survey->watch_count; watch++)
			time_kinds(survey, watch, survey->costs_ns[round][watch]);
}

/// The median over the rounds that succeeded, with an interval from their spread and the drift.
static struct estimate typical_cost(const struct survey *survey, enum ring_watch watch,
				    enum switch_kind kind)
{
	double values[ROUNDS];
	size_t count = 0;
	for (size_t round = 0; round < ROUNDS; round++)
		if (!isnan(survey->costs_ns[round][watch][kind]))
			values[count++] = survey->costs_ns[round][watch][kind];
	double median = statistics_quantile(values, count, 0.5);
	double spread =
		statistics_quantile(values, count, 0.75) - statistics_quantile(values, count, 0.25);
	return estimate_around(median, fmin(hypot(spread, DRIFT * median), median));
}

static bool measure_few(bool with_perf_events, struct calibration *out)
{
	struct survey survey = {.thread_count = FEW_THREADS,
				.kind_count = SWITCH_KIND_COUNT,
				.watch_count = with_perf_events ? RING_WATCH_COUNT : 1};
	run_survey(&survey);
	*out = (struct calibration){.thread_count = FEW_THREADS,
				    .was_busy = survey.busy_rounds > ROUNDS / 2};
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++) {
		out->switch_ns[kind] = typical_cost(&survey, RING_UNWATCHED, kind);
		double plain_ns = out->switch_ns[kind].value;
		if (isnan(plain_ns))
			return false;
		if (!with_perf_events)
			continue;
		// fmax() gives 0 for a ring that could not be watched.
		out->record_ns[kind] =
			fmax(0, typical_cost(&survey, RING_RECORDED, kind).value - plain_ns);
		out->timer_ns[kind] = fmax(0, typical_cost(&survey, RING_TIMED, kind).value -
						      plain_ns - out->record_ns[kind]);
	}
	if (with_perf_events)
		switch_ring_time_sample(&out->sample_ns);
	return true;
}

/// Replaces the costs that depend on the number of threads.
static bool measure_many(uint64_t thread_count, struct calibration *calibration)
{
	struct survey survey = {
		.thread_count = thread_count, .kind_count = SWITCH_TO_IDLE, .watch_count = 1};
	run_survey(&survey);
	for (size_t kind = 0; kind < survey.kind_count; kind++)
		if (isnan(typical_cost(&survey, RING_UNWATCHED, kind).value))
			return false;
	for (size_t kind = 0; kind < survey.kind_count; kind++)
		calibration->switch_ns[kind] = typical_cost(&survey, RING_UNWATCHED, kind);
	calibration->thread_count = thread_count;
	calibration->was_busy |= survey.busy_rounds > ROUNDS / 2;
	return true;
}

/// A restart may bring another kernel, other mitigations or, for a virtual machine, another host.
static char *make_key(uint64_t thread_count, bool with_perf_events)
{
	AUTO(buffer_release) struct buffer boot = {0};
	AUTO(error_release) struct error *err = file_read("/proc/sys/kernel/random/boot_id", &boot);
	struct utsname system = {0};
	uname(&system);
	cpu_set_t allowed;
	bool has_one_cpu =
		sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) == 1;
	return string_format("switch costs %d %s %s %s %lu %d %d", LAYOUT_VERSION,
			     buffer_text(&boot), system.nodename, system.release, thread_count,
			     with_perf_events, has_one_cpu);
}

/// For more than a few threads, *out must hold the calibration for a few, and keeps it on failure.
static bool load_or_measure(uint64_t thread_count, bool with_perf_events, struct calibration *out)
{
	AUTO(memory_release) char *key = make_key(thread_count, with_perf_events);
	// Ranks that end together would otherwise all measure at once, and each other.
	AUTO(fd_close) int lock = cache_lock(key);
	AUTO(buffer_release) struct buffer cached = {0};
	if (cache_load(key, &cached) && cached.size == sizeof(*out)) {
		struct calibration kept;
		memcpy(&kept, cached.bytes, sizeof(kept));
		if (!kept.was_busy || clock_now_ns() - kept.time_ns < BUSY_LIFETIME_NS) {
			*out = kept;
			return true;
		}
	}
	bool is_measured = thread_count == FEW_THREADS ? measure_few(with_perf_events, out)
						       : measure_many(thread_count, out);
	out->time_ns = clock_now_ns();
	if (is_measured)
		cache_store(key, out, sizeof(*out));
	return is_measured;
}

struct error *calibration_get(uint64_t thread_count, bool with_perf_events, struct calibration *out)
{
	if (!load_or_measure(FEW_THREADS, with_perf_events, out))
		return error_new(
			"cannot run the %d threads that calibrate a switch (see `ulimit -u`)",
			FEW_THREADS);
	// Under a limit on threads or memory, the costs for a few are better than none.
	if (round_thread_count(thread_count) > FEW_THREADS)
		load_or_measure(round_thread_count(thread_count), with_perf_events, out);
	return NULL;
}
