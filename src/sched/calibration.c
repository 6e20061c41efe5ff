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
/// Where a crowd cannot be timed, twice the threads are taken to cost up to this much more.
#define GROWTH_A_DOUBLING 1.12
/// Records cost a program this much more than they cost the ring, which has one event where the
/// program has several, and whose records nobody reads.
#define RECORD_FACTOR 1.2
#define UNDISTURBED_SHARE 0.8
/// How long a calibration is kept if the machine was busy.
#define BUSY_LIFETIME_NS (120 * NS_PER_S)
#define ROUND_NS (6 * NS_PER_MS)
/// Each thread reads its clocks once in a round, which must be spread over many turns.
#define CROWDED_ROUND_NS (18 * NS_PER_MS)
/// No further round is begun after this.
#define LONGEST_SURVEY_NS NS_PER_S
/// How long a ring of more than a few threads may take, which is several times what it needs.
#define RING_LIMIT_NS (60 * NS_PER_MS)
#define RING_LIMIT_NS_A_THREAD (300 * NS_PER_US)

enum {
	LAYOUT_VERSION = 3,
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
	size_t rounds;
	double costs_ns[ROUNDS][RING_WATCH_COUNT][SWITCH_KIND_COUNT];
};

static bool was_busy(const struct survey *survey)
{
	return 2 * survey->busy_rounds > survey->rounds;
}

static struct ring_plan plan_ring(const struct survey *survey, enum switch_kind kind,
				  enum ring_watch watch)
{
	uint64_t count = survey->thread_count;
	uint64_t limit_ns = RING_LIMIT_NS + count * RING_LIMIT_NS_A_THREAD;
	return (struct ring_plan){
		.kind = kind,
		.watch = watch,
		.thread_count = count,
		.duration_ns = count > MANY_THREADS ? CROWDED_ROUND_NS : ROUND_NS,
		.deadline_ns = count > FEW_THREADS ? clock_now_ns() + limit_ns : 0,
	};
}

/// A ring of threads that block has some preemptions too, where a woken thread takes the CPU from
/// its waker, and these are taken out.
static void time_kinds(struct survey *survey, enum ring_watch watch,
		       double out_ns[SWITCH_KIND_COUNT])
{
	for (enum switch_kind kind = 0; kind < survey->kind_count; kind++) {
		struct ring_plan plan = plan_ring(survey, kind, watch);
		struct ring_result ring;
		out_ns[kind] = NAN;
		if (!switch_ring_run(plan, &ring))
			continue;
		if (plan.deadline_ns && ring.elapsed_ns < plan.duration_ns) {
			survey->busy_rounds++;
			continue;
		}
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

/// On a busy CPU each yield gives away a time slice, so a crowd of threads could take minutes, and
/// would hold up the other programs meanwhile.
static void run_survey(struct survey *survey)
{
	uint64_t end_ns = clock_now_ns() + LONGEST_SURVEY_NS;
	bool is_crowd = survey->thread_count > FEW_THREADS;
	do {
		for (size_t watch = 0; watch < survey->watch_count; watch++)
			time_kinds(survey, watch, survey->costs_ns[survey->rounds][watch]);
		survey->rounds++;
	} while (survey->rounds < ROUNDS && clock_now_ns() < end_ns &&
		 !(is_crowd && was_busy(survey)));
}

/// The median over the rounds that succeeded, with an interval from their spread and the drift.
static struct estimate typical_cost(const struct survey *survey, enum ring_watch watch,
				    enum switch_kind kind)
{
	double values[ROUNDS];
	size_t count = 0;
	for (size_t round = 0; round < survey->rounds; round++)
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
	*out = (struct calibration){.thread_count = FEW_THREADS, .was_busy = was_busy(&survey)};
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
		out->record_ns[kind] *= RECORD_FACTOR;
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
	if (was_busy(&survey))
		return false;
	for (size_t kind = 0; kind < survey.kind_count; kind++)
		if (isnan(typical_cost(&survey, RING_UNWATCHED, kind).value))
			return false;
	for (size_t kind = 0; kind < survey.kind_count; kind++)
		calibration->switch_ns[kind] = typical_cost(&survey, RING_UNWATCHED, kind);
	calibration->thread_count = thread_count;
	return true;
}

/// A restart may bring another kernel, other mitigations or, for a virtual machine, another host.
static char *make_key(uint64_t thread_count, bool with_perf_events)
{
	AUTO(buffer_release) struct buffer boot = {0};
	file_read_boot_id(&boot);
	struct utsname system = {0};
	uname(&system);
	cpu_set_t allowed;
	bool has_one_cpu =
		sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) == 1;
	return string_format("switch costs %d %s %s %s %lu %d %d", LAYOUT_VERSION,
			     buffer_text(&boot), system.nodename, system.release, thread_count,
			     with_perf_events, has_one_cpu);
}

static bool load(const char *key, struct calibration *out)
{
	AUTO(buffer_release) struct buffer cached = {0};
	struct calibration kept;
	if (!cache_load(key, &cached) || cached.size != sizeof(kept))
		return false;
	memcpy(&kept, cached.bytes, sizeof(kept));
	if (kept.was_busy && clock_now_ns() - kept.time_ns > BUSY_LIFETIME_NS)
		return false;
	*out = kept;
	return true;
}

/// For more than a few threads, *out must hold the calibration for a few.
static bool load_or_measure(struct calibration_request request, struct calibration *out)
{
	AUTO(memory_release) char *key = make_key(request.thread_count, request.with_perf_events);
	// Ranks that end together would otherwise all measure at once, and each other.
	AUTO(fd_close) int lock = cache_lock(key);
	if (load(key, out))
		return true;
	bool is_measured = request.thread_count == FEW_THREADS
				   ? measure_few(request.with_perf_events, out)
				   : !request.program_goes_on && !out->was_busy &&
					     measure_many(request.thread_count, out);
	if (is_measured) {
		out->time_ns = clock_now_ns();
		cache_store(key, out, sizeof(*out));
	}
	return is_measured;
}

struct error *calibration_get(struct calibration_request request, struct calibration *out)
{
	uint64_t wanted = round_thread_count(request.thread_count);
	request.thread_count = FEW_THREADS;
	if (!load_or_measure(request, out))
		return error_new(
			"cannot run the %d threads that calibrate a switch (see `ulimit -u`)",
			FEW_THREADS);
	request.thread_count = wanted;
	if (wanted == FEW_THREADS || load_or_measure(request, out))
		return NULL;
	double doublings = log2((double)wanted / FEW_THREADS);
	out->switch_ns[SWITCH_PREEMPTED].high *= pow(GROWTH_A_DOUBLING, doublings);
	out->switch_ns[SWITCH_BLOCKED].high *= pow(GROWTH_A_DOUBLING, doublings);
	return NULL;
}
