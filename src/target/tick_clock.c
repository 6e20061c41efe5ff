#include "target/tick_clock.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/facts.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"
/// Each end is known to about 20 ns, so this gives the rate to about ten parts in a million.
#define LEAST_CALIBRATION_NS (3 * NS_PER_MS)

enum {
	READING_ATTEMPTS = 16,
	READINGS_TIMED = 32
};

bool tick_clock_tsc_is_reliable(void)
{
	// The kernel takes a counter that drifts or jumps off this list.
	AUTO(buffer_release) struct buffer sources = {0};
	AUTO(error_release) struct error *err = file_read(CLOCK_SOURCES, &sources);
	return !err && strstr(buffer_text(&sources), "tsc ");
}

uint64_t tick_clock_read(const struct tick_clock *clock)
{
	if (clock->uses_tsc)
		return __rdtsc();
	// The runtime makes the system call itself, and this stands in for it when it is timed.
	struct timespec now = {0};
	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return clock_ns_of(now);
}

/// Reads both clocks as nearly at once as several attempts allow.
static void read_together(const struct tick_clock *clock, uint64_t *ticks, uint64_t *time_ns)
{
	uint64_t narrowest = UINT64_MAX;
	for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
		uint64_t before = tick_clock_read(clock);
		uint64_t now_ns = clock_now_ns();
		uint64_t width = tick_clock_read(clock) - before;
		if (attempt == 0 || width < narrowest) {
			narrowest = width;
			*ticks = before + width / 2;
			*time_ns = now_ns;
		}
	}
}

struct tick_clock tick_clock_begin(bool use_tsc)
{
	struct tick_clock clock = {.uses_tsc = use_tsc, .scale = UINT64_C(1) << TICK_SCALE_BITS};
	read_together(&clock, &clock.origin_ticks, &clock.calibration_ns);
	return clock;
}

void tick_clock_start(struct tick_clock *clock)
{
	uint64_t ready_ns = clock->calibration_ns + LEAST_CALIBRATION_NS;
	struct timespec ready = clock_timespec(ready_ns);
	while (clock->uses_tsc && clock_now_ns() < ready_ns)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ready, NULL);

	uint64_t ticks = 0;
	uint64_t now_ns = 0;
	read_together(clock, &ticks, &now_ns);
	unsigned __int128 elapsed_ns = now_ns - clock->calibration_ns;
	if (clock->uses_tsc)
		clock->scale =
			(uint64_t)((elapsed_ns << TICK_SCALE_BITS) / (ticks - clock->origin_ticks));
	clock->origin_ticks = ticks;
}

/// Machines that are cloned while they run have one boot id, and a time namespace shifts the
/// system clock.
static uint64_t identify_counter(const struct tick_clock *clock, const char *host)
{
	AUTO(buffer_release) struct buffer identity = {0};
	file_read_boot_id(&identity);
	buffer_string(&identity, host ? host : "");
	struct stat namespace;
	if (!clock->uses_tsc && stat("/proc/self/ns/time", &namespace) == 0)
		buffer_u64(&identity, namespace.st_ino);
	return XXH3_64bits(identity.bytes, identity.size);
}

void tick_clock_describe(const struct tick_clock *clock, struct profile *profile)
{
	uint64_t id = identify_counter(clock, profile_text(profile, FACT_OF_RUN, 0, FACT_HOST));
	AUTO(memory_release)
	char *name = string_format("%s %016" PRIx64, clock->uses_tsc ? "tsc" : "system", id);
	profile_set_text(profile, FACT_CLOCK, name);
	profile_set_count(profile, FACT_CLOCK_ORIGIN, clock->origin_ticks);
	double tick_ns = (double)clock->scale / (double)(UINT64_C(1) << TICK_SCALE_BITS);
	profile_set_fact(profile, (struct fact){.name = FACT_CLOCK_TICK_NS, .number = tick_ns});
	uint64_t date_ns = clock_read_ns(CLOCK_REALTIME);
	profile_set_count(profile, FACT_EPOCH_ORIGIN_NS, date_ns - tick_clock_now_ns(clock));
}

double tick_clock_reading_ns(const struct tick_clock *clock)
{
	uint64_t quickest = UINT64_MAX;
	for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
		uint64_t first = tick_clock_read(clock);
		uint64_t last = first;
		for (int i = 0; i < READINGS_TIMED; i++)
			last = tick_clock_read(clock);
		if (last - first < quickest)
			quickest = last - first;
	}
	return (double)tick_clock_duration_ns(clock, quickest) / READINGS_TIMED;
}
