#include "simulate/replay.h"

#include "simulate/log.h"
#include "simulate/parts.h"
#include "simulate/path.h"
#include "simulate/repeat.h"
#include "translate/counters.h"
#include "translate/frames.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE void replay_fetches(struct simulator *simulator, const struct stretch *stretch)
{
	const uint64_t *lines = simulator->caches[CACHE_I1].lines;
	const struct fetch *end = stretch->fetches + stretch->fetch_count;
	for (const struct fetch *fetch = stretch->fetches; fetch < end; fetch++)
		if (lines[fetch->index] != fetch->line)
			simulator_access(simulator, CACHE_I1, fetch->address, fetch->size_bytes,
					 EVENT_I1_MISSES, fetch->slot);
}

static ALWAYS_INLINE void replay_accesses(struct simulator *simulator,
					  const struct stretch *stretch, const uint64_t *words)
{
	const struct cache cache = simulator->caches[CACHE_D1];
	const struct access *end = stretch->accesses + stretch->access_count;
	for (const struct access *access = stretch->accesses; access < end; access++) {
		uint64_t address = words[access->word] + (uint64_t)access->displacement;
		if (!cache_is_recent(&cache, address, access->size_bytes))
			simulator_access(simulator, CACHE_D1, address, access->size_bytes,
					 access->event, access->slot);
	}
}

static ALWAYS_INLINE void replay_branches(struct simulator *simulator,
					  const struct stretch *stretch)
{
	const struct branch *end = stretch->branches + stretch->branch_count;
	for (const struct branch *branch = stretch->branches; branch < end; branch++)
		if (branch_conditional(&simulator->predictor, branch->address, branch->is_taken))
			simulator_count(simulator, EVENT_BRANCH_MISSES, branch->slot, 1);
}

/// Replays one pass, which goes on at `target`.
static ALWAYS_INLINE void replay_pass(struct simulator *simulator, const struct path *path,
				      uint64_t *words, uint64_t target)
{
	words[WORD_ZERO] = 0;
	for (const struct stretch *stretch = &path->first;; stretch = stretch->next) {
		replay_fetches(simulator, stretch);
		replay_accesses(simulator, stretch, words);
		replay_branches(simulator, stretch);
		if (!stretch->repeat)
			break;
		repeat_replay(simulator, stretch->repeat, words);
	}
	if (path->indirect_slot &&
	    branch_indirect(&simulator->predictor, path->indirect_address, target))
		simulator_count(simulator, EVENT_INDIRECT_MISSES, path->indirect_slot, 1);

	if (path->parts)
		parts_note_call(simulator, path->parts, path->slot);
	if (!simulator->weight)
		return;
	simulator->slots[path->slot]++;
	simulator->slots[COUNT_TOTAL_SLOT] += path->instruction_count;
	uint64_t *restrict totals = simulator->summary->events.of;
	for (int event = 0; event < FIRST_VARYING_EVENT; event++)
		totals[event] += path->fixed_events[event];
}

void simulation_catch_up(struct thread_state *state)
{
	struct simulator *simulator = state->simulator;
	uint64_t *words = log_words(state, simulator->replayed);
	const uint64_t *end = log_words(state, state->log_cursor);
	while (words < end) {
		const struct path *path = path_of_edge((uint32_t)words[WORD_EDGE], 0);
		replay_pass(simulator, path, words, path->target);
		uint64_t stack_pointer = words[WORD_STACK_POINTER];
		if (path->frame_slot)
			frames_open(state, (struct frame){stack_pointer, path->frame_slot,
							  path->slot + 1});
		else if (path->returns)
			frames_close_below(state, stack_pointer + 1);
		words += path->word_count;
	}
	simulator->replayed = state->log_cursor;
}

void replay_rewind(struct thread_state *state)
{
	simulation_catch_up(state);
	state->simulator->replayed = state->log_cursor = LOG_START;
}

void simulation_take_edge(struct thread_state *state, uint32_t slot)
{
	uint64_t pc = state->thread.pc;
	simulation_catch_up(state);
	replay_pass(state->simulator, path_of_edge(slot, pc), log_words(state, state->log_cursor),
		    pc);
}

static struct simulated_frame *frame_at(const struct simulator *simulator, uint32_t slot)
{
	return (struct simulated_frame *)&simulator->slots[slot];
}

void simulation_call_opened(struct thread_state *state, uint32_t frame_slot)
{
	struct simulator *simulator = state->simulator;
	frame_at(simulator, frame_slot)->events_at_entry = simulator->summary->events;
	if (parts_have_frame(frame_slot)) {
		simulator->open_count++;
		simulator_settle_weight(simulator);
	}
}

void simulation_call_closed(struct thread_state *state, uint32_t frame_slot, uint32_t cost_slot)
{
	struct simulator *simulator = state->simulator;
	struct simulated_call *call = (struct simulated_call *)&simulator->slots[cost_slot - 1];
	uint64_t *restrict sums = call->events.of;
	const uint64_t *restrict totals = simulator->summary->events.of;
	const uint64_t *restrict at_entry = frame_at(simulator, frame_slot)->events_at_entry.of;
	for (int event = 0; event < EVENT_COUNT; event++)
		sums[event] += totals[event] - at_entry[event];
	if (parts_have_frame(frame_slot) && simulator->open_count > 0) {
		simulator->open_count--;
		simulator_settle_weight(simulator);
	}
}
