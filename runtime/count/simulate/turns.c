#include "simulate/turns.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <x86intrin.h>

#include "kernel.h"
#include "simulate/simulator.h"
#include "translate/counters.h"

enum {
	/// The kernel gives `rdtscp` the CPU's number in so many values.
	MOST_CPUS = 4096,
	LINES_IN_PAGE = PAGE_BYTES / REFILL_LINE_BYTES,
	/// The history has room for 4 GiB of lines. Neighbours fill one page of it together.
	HISTORY_LENGTH = 1 << 26,
	HISTORY_RUN_LINES = 256,
	/// How many instructions a processor runs ahead of one that waits.
	WINDOW_INSTRUCTIONS = 192,
	GAP_WEIGHT = 16,
	/// Prefetchers do not follow longer steps.
	LONGEST_STRIDE_LINES = 16,
};

/// The storage of its caches follows it.
struct __attribute__((aligned(64))) simulated_cpu {
	/// The thread that ran on it last.
	uint32_t tid;
	uint64_t clock;
};

/// The start of the shared file. The CPUs follow it.
struct __attribute__((aligned(64))) simulated_machine {
	uint32_t fetched_together;
};

/// When a line last missed the second level, alone or together.
struct history_entry {
	uint32_t tag;
	uint32_t tid;
	uint32_t fetched_alone;
	uint32_t fetched_together;
};

/// Where an access found its line.
struct levels {
	enum refill_level alone;
	enum refill_level together;
	bool is_abandoned;
};

static struct simulated_machine *machine;
/// Each process has its own, as it has its own data.
static struct history_entry *history;

static size_t cpu_bytes(void)
{
	size_t size_bytes = sizeof(struct simulated_cpu);
	for (int cache = 0; cache < CACHE_COUNT; cache++)
		size_bytes += cache_storage_bytes(simulation_settings.caches[cache]);
	return size_bytes;
}

void turns_init(void)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" SIMULATED_CPUS_FILE, engine_folder());
	size_t size_bytes = sizeof(*machine) + MOST_CPUS * cpu_bytes();
	machine = engine_reserve(size_bytes);
	long fd = KERNEL_CALL(SYS_open, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || KERNEL_CALL(SYS_ftruncate, fd, size_bytes) != 0 ||
	    KERNEL_CALL(SYS_mmap, machine, size_bytes, PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_FIXED, fd, 0) != (long)machine)
		engine_refuse("cannot share the simulated caches in %s", path);
	KERNEL_CALL(SYS_close, fd);
	history = engine_map(HISTORY_LENGTH * sizeof(*history));
}

static struct simulated_cpu *current_cpu(void)
{
	unsigned number;
	__rdtscp(&number);
	return (struct simulated_cpu *)((char *)(machine + 1) + number % MOST_CPUS * cpu_bytes());
}

static void begin_turn(struct simulator *simulator, struct simulated_cpu *cpu)
{
	struct turn_taker *taker = &simulator->turns;
	taker->cpu = cpu;
	cpu->tid = taker->tid;
	taker->fetched_before_turn = taker->fetched_alone;
	char *storage = (char *)(cpu + 1);
	for (int cache = 0; cache < CACHE_COUNT; cache++) {
		taker->caches[cache] = cache_make(simulation_settings.caches[cache], storage);
		storage += cache_storage_bytes(simulation_settings.caches[cache]);
	}
	// A hit by its hint never comes here, which is right only if the CPU has the line too.
	cache_forget_hints(&simulator->caches[CACHE_I1]);
	cache_forget_hints(&simulator->caches[CACHE_D1]);
}

static void catch_up_with_machine(struct simulator *simulator)
{
	struct turn_taker *taker = &simulator->turns;
	struct simulated_cpu *cpu = current_cpu();
	if (cpu != taker->cpu || cpu->tid != taker->tid)
		begin_turn(simulator, cpu);
	taker->fetched_together = __atomic_add_fetch(&machine->fetched_together,
						     taker->untold_fetches, __ATOMIC_RELAXED);
	taker->untold_fetches = 0;
}

void turns_resume(struct simulator *simulator, const struct thread *thread)
{
	simulator->turns.pid = (uint32_t)thread->pid;
	simulator->turns.tid = (uint32_t)thread->tid;
	catch_up_with_machine(simulator);
}

static uint64_t scramble(uint64_t number)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	number *= golden_ratio;
	return (number ^ number >> 32) * golden_ratio;
}

/// Real caches go by physical addresses, in which pages lie anywhere. By virtual ones, the stacks
/// of all threads would fall into the same few sets. Processes share their code but not their data.
static uint64_t physical_line(const struct turn_taker *taker, enum cache_name cache, uint64_t line)
{
	uint64_t owner = cache == CACHE_I1 ? 0 : taker->pid;
	uint64_t page = scramble(line / LINES_IN_PAGE ^ owner << 40) >> 24;
	return page * LINES_IN_PAGE + line % LINES_IN_PAGE;
}

static enum refill_level touch_shared(struct turn_taker *taker, enum cache_name cache,
				      uint64_t physical)
{
	taker->caches[cache].clock = taker->caches[CACHE_LL].clock = taker->cpu->clock++;
	if (cache_touch(&taker->caches[cache], physical))
		return REFILL_FIRST_LEVEL;
	return cache_touch(&taker->caches[CACHE_LL], physical) ? REFILL_SECOND_LEVEL : REFILL_OUTER;
}

static enum refill_level touch_own(struct simulator *simulator, enum cache_name cache,
				   uint64_t line, uint64_t physical)
{
	if (cache_touch(&simulator->caches[cache], line))
		return REFILL_FIRST_LEVEL;
	return cache_touch(&simulator->caches[CACHE_LL], physical) ? REFILL_SECOND_LEVEL
								   : REFILL_OUTER;
}

/// The outer step whose size is nearest to so many lines.
static uint32_t outer_step(uint32_t then, uint32_t now)
{
	// Another CPU may have noted a time that this one has not heard of.
	int32_t lines = MAX((int32_t)(now - then), 0);
	uint64_t second_level_lines =
		simulation_settings.caches[CACHE_LL].size_bytes / REFILL_LINE_BYTES;
	uint64_t multiple = (uint64_t)lines * 3 / 2 / second_level_lines;
	return multiple == 0 ? 0 : MIN(63 - __builtin_clzll(multiple), REFILL_OUTER_STEPS - 1);
}

/// For an access that missed a second level: finds from how far away its line comes. Returns false
/// if that is as far alone as together: it is new to the thread, or was fetched in this turn.
static bool look_beyond(struct turn_taker *taker, uint64_t line, struct levels *levels)
{
	uint64_t hash = scramble(line / HISTORY_RUN_LINES);
	struct history_entry *entry =
		&history[((hash >> 32) * HISTORY_RUN_LINES + line % HISTORY_RUN_LINES) %
			 HISTORY_LENGTH];
	struct history_entry last = *entry;
	bool misses_alone = levels->alone == REFILL_OUTER;
	bool misses_together = levels->together == REFILL_OUTER;
	taker->fetched_alone += misses_alone;
	taker->fetched_together += misses_together;
	taker->untold_fetches += misses_together;
	*entry = (struct history_entry){(uint32_t)(hash >> 16) | 1, taker->tid,
					taker->fetched_alone, taker->fetched_together};

	bool is_known = last.tag == entry->tag;
	bool is_own = is_known && last.tid == taker->tid;
	bool is_from_this_turn = (int32_t)(last.fetched_alone - taker->fetched_before_turn) > 0;
	if (!misses_together || (misses_alone && (!is_own || is_from_this_turn)))
		return false;
	levels->is_abandoned = is_own || !is_known;
	if (is_known)
		taker->usual_step = outer_step(last.fetched_together, taker->fetched_together);
	levels->together += taker->usual_step;
	if (misses_alone)
		levels->alone += outer_step(last.fetched_alone, taker->fetched_alone);
	return true;
}

static bool is_streamed(struct turn_taker *taker, uint32_t slot, uint64_t line)
{
	struct stride *stride = &taker->strides[slot % STRIDE_COUNT];
	int64_t step = (int64_t)(line - stride->last_line);
	uint64_t length = step < 0 ? -step : step;
	bool is_steady = length == 1 || (step == stride->step && length <= LONGEST_STRIDE_LINES);
	*stride = (struct stride){line, step};
	return is_steady;
}

/// The mean number of instructions between two misses of late, but at most a window.
static uint64_t note_gap(struct turn_taker *taker, uint64_t now)
{
	uint64_t gap = MIN(now - taker->last_miss_time, 2 * (uint64_t)WINDOW_INSTRUCTIONS);
	taker->last_miss_time = now;
	taker->gap_sum += gap - taker->gap_sum / GAP_WEIGHT;
	return MIN(taker->gap_sum / GAP_WEIGHT, WINDOW_INSTRUCTIONS);
}

/// How long the thread waits for a miss that comes so many instructions after the last.
static uint64_t stall_ps(const struct refill_price *price, enum refill_pattern pattern,
			 uint64_t gap)
{
	uint64_t fetch_ps = price->line_ps[pattern];
	if (pattern == REFILL_CHAINED)
		return fetch_ps;
	// Only those misses overlap that are in the window together.
	if (pattern == REFILL_SCATTERED)
		fetch_ps =
			MAX(fetch_ps, price->line_ps[REFILL_CHAINED] * gap / WINDOW_INSTRUCTIONS);
	// The instructions in between run meanwhile, but they also leave room for fewer fetches at
	// once. They hide all of a fetch only if they take twice as long.
	uint64_t work_ps = gap * simulation_settings.prices.instruction_ps;
	return MIN(fetch_ps, 2 * fetch_ps - MIN(work_ps, 2 * fetch_ps));
}

static uint64_t added_ps(struct levels levels, enum refill_pattern pattern, uint64_t gap)
{
	const struct refill_prices *prices = &simulation_settings.prices;
	const struct refill_price *together =
		levels.is_abandoned ? prices->abandoned : prices->together;
	uint64_t alone_ps = stall_ps(&prices->alone[levels.alone], pattern, gap);
	uint64_t together_ps = stall_ps(&together[levels.together], pattern, gap);
	return together_ps > alone_ps ? together_ps - alone_ps : 0;
}

static void access_line(struct simulator *simulator, enum cache_name cache, uint64_t line,
			uint32_t slot)
{
	struct turn_taker *taker = &simulator->turns;
	uint64_t physical = physical_line(taker, cache, line);
	struct levels levels = {.alone = touch_own(simulator, cache, line, physical),
				.together = touch_shared(taker, cache, physical)};
	bool may_cost = levels.together > levels.alone;
	if (levels.alone == REFILL_OUTER || levels.together == REFILL_OUTER)
		may_cost = look_beyond(taker, line, &levels);
	if (levels.together == REFILL_FIRST_LEVEL)
		return;

	// Each line of code has a slot of its own, but together they are one stream.
	bool streams = is_streamed(taker, cache == CACHE_I1 ? 0 : slot, line);
	uint64_t gap = note_gap(taker, simulator->slots[COUNT_TOTAL_SLOT]);
	if (!may_cost)
		return;
	// Nothing runs ahead of a jump to code that is missing.
	enum refill_pattern best = cache == CACHE_I1 ? REFILL_CHAINED : REFILL_SCATTERED;
	simulator->slots[slot] += added_ps(levels, streams ? REFILL_STREAMED : best, gap);
	simulator->slots[slot + 1] +=
		added_ps(levels, streams ? REFILL_STREAMED : REFILL_CHAINED, gap);
}

void turns_access(struct simulator *simulator, enum cache_name cache, uint64_t address,
		  uint64_t size_bytes, uint32_t slot)
{
	if (simulator->turns.cpu->tid != simulator->turns.tid)
		catch_up_with_machine(simulator);
	uint64_t last_line = (address + size_bytes - 1) / REFILL_LINE_BYTES;
	for (uint64_t line = address / REFILL_LINE_BYTES; line <= last_line; line++)
		access_line(simulator, cache, line, slot);
}
