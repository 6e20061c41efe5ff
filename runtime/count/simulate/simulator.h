/// One thread's models, and whether it is counting.
#pragma once

#include "simulate/branch_model.h"
#include "simulate/cache_model.h"
#include "simulate/simulation.h"
#include "simulate/turns.h"

/// Its alignment is for the caches' storage, which follows it.
struct __attribute__((aligned(64))) simulator {
	/// 1 while the thread counts, and otherwise 0. The models learn either way.
	uint64_t weight;
	uint64_t *slots;
	struct simulated_thread *summary;
	struct cache caches[CACHE_COUNT];
	/// Where the first record that has not been replayed is, like the state's `log_cursor`.
	int64_t replayed;

	/// The thread counts for as long as it lives.
	bool counts_always;
	/// The open calls and regions that belong to a part.
	uint64_t open_count;
	uint64_t open_regions[MAX_PARTS];

	struct branch_predictor predictor;
	struct turn_taker turns;
	struct simulator *next_free;
};

/// Maps zeroed memory that is used all over, in huge pages where the system has them.
void *simulator_map_huge(size_t size_bytes);

/// Call it after changing `counts_always` or `open_count`.
static inline void simulator_settle_weight(struct simulator *simulator)
{
	simulator->weight = simulator->counts_always || simulator->open_count > 0;
}

/// Makes an access. `event` is that of a miss in `cache`, and
/// the two slots from `slot` count the instruction's misses of the first and the last level.
static inline void simulator_access(struct simulator *simulator, enum cache_name cache,
				    uint64_t address, uint64_t size_bytes,
				    enum simulated_event event, uint32_t slot)
{
	if (simulation_settings.simulates_turns) {
		turns_access(simulator, cache, address, size_bytes, slot);
		return;
	}
	enum cache_outcome outcome = cache_access(
		&simulator->caches[cache], &simulator->caches[CACHE_LL], address, size_bytes);
	if (outcome == CACHE_HIT || !simulator->weight)
		return;
	simulator->slots[slot]++;
	simulator->summary->events.of[event]++;
	if (outcome == CACHE_LAST_LEVEL_MISS) {
		simulator->slots[slot + 1]++;
		simulator->summary->events.of[event + 1]++;
	}
}

static inline void simulator_count(struct simulator *simulator, enum simulated_event event,
				   uint32_t slot, uint64_t count)
{
	simulator->slots[slot] += count * simulator->weight;
	simulator->summary->events.of[event] += count * simulator->weight;
}
