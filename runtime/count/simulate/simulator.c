#include "simulate/simulator.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel.h"
#include "simulate/compile.h"
#include "simulate/log.h"
#include "simulate/parts.h"
#include "simulate/path.h"
#include "translate/ledger.h"

bool simulation_is_on;
struct simulation_settings simulation_settings;

static uint32_t summary_slot;
static struct simulator *free_simulators;

static bool read_settings(void)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" SIMULATION_SETTINGS_FILE, engine_folder());
	long fd = KERNEL_CALL(SYS_open, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	long size = KERNEL_CALL(SYS_read, fd, &simulation_settings, sizeof(simulation_settings));
	KERNEL_CALL(SYS_close, fd);
	if (size != sizeof(simulation_settings))
		engine_refuse("cannot read the settings in %s", path);
	return true;
}

void simulation_init(void)
{
	simulation_is_on = read_settings();
	if (!simulation_is_on)
		return;
	summary_slot = ledger_add_slots(SLOTS_OF(struct simulated_thread));
	struct count_summary *record = ledger_append(COUNT_RECORD_SUMMARY, sizeof(*record));
	record->slot = summary_slot;
	ledger_commit();
	paths_init();
	compile_init();
	parts_init();
	if (simulation_settings.simulates_turns)
		turns_init();
}

void *simulator_map_huge(size_t size_bytes)
{
	const uintptr_t page_bytes = 2 << 20;
	size_bytes = (size_bytes + page_bytes - 1) & -page_bytes;
	uintptr_t start =
		((uintptr_t)engine_map(size_bytes + page_bytes) + page_bytes - 1) & -page_bytes;
	KERNEL_CALL(SYS_madvise, start, size_bytes, MADV_HUGEPAGE);
	return (void *)start;
}

/// A simulator is followed by its caches' storage.
static size_t simulator_bytes(void)
{
	size_t size_bytes = sizeof(struct simulator);
	for (int cache = 0; cache < CACHE_COUNT; cache++)
		size_bytes += cache_storage_bytes(simulation_settings.caches[cache]);
	return size_bytes;
}

static struct simulator *simulator_new(bool is_first)
{
	struct simulator *simulator = free_simulators;
	if (simulator) {
		free_simulators = simulator->next_free;
		// This zeroes it, at the cost of only the pages that were used.
		if (KERNEL_CALL(SYS_madvise, simulator, simulator_bytes(), MADV_DONTNEED) != 0)
			memset(simulator, 0, simulator_bytes());
	} else {
		// A program may have thousands of threads that each touch little.
		bool is_huge = is_first && simulation_settings.simulates_caches;
		simulator = is_huge ? simulator_map_huge(simulator_bytes())
				    : engine_map(simulator_bytes());
	}
	char *storage = (char *)(simulator + 1);
	for (int cache = 0; cache < CACHE_COUNT; cache++) {
		simulator->caches[cache] = cache_make(simulation_settings.caches[cache], storage);
		storage += cache_storage_bytes(simulation_settings.caches[cache]);
	}
	return simulator;
}

bool simulation_is_inherited_from(struct thread *thread)
{
	return simulation_is_on && simulation_settings.part_count > 0 &&
	       simulation_settings.parts_are_inherited && state_of(thread)->simulator->weight;
}

void simulation_thread_new(struct thread_state *state)
{
	static bool has_thread;
	bool is_inherited = has_thread ? simulation_is_inherited_from(thread_current())
				       : getenv(PART_INHERITED_VARIABLE) != NULL;
	struct simulator *simulator = simulator_new(!has_thread);
	has_thread = true;

	simulator->slots = state_slots(state);
	simulator->summary = (struct simulated_thread *)&simulator->slots[summary_slot];
	simulator->summary->is_inherited = is_inherited;
	simulator->counts_always = is_inherited || simulation_settings.part_count == 0;
	simulator_settle_weight(simulator);
	simulator->replayed = state->log_cursor = LOG_START;
	state->simulator = simulator;
}

void simulation_thread_end(struct thread_state *state)
{
	state->simulator->next_free = free_simulators;
	free_simulators = state->simulator;
}

void simulation_forked(struct thread_state *state)
{
	struct simulator *simulator = state->simulator;
	simulator->open_count = 0;
	for (unsigned part = 0; part < simulation_settings.part_count; part++)
		simulator->open_count += simulator->open_regions[part];
	simulator_settle_weight(simulator);
}

void simulation_note_move(uint64_t from, uint64_t to, uint64_t size_bytes)
{
	if (!simulation_settings.simulates_caches || from == to)
		return;
	struct simulator *simulator = state_of(thread_current())->simulator;
	for (int cache = 0; cache < CACHE_COUNT; cache++)
		cache_move(&simulator->caches[cache], from, to, size_bytes);
}
