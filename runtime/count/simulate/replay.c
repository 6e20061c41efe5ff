#include "simulate/replay.h"

#include "simulate/compile.h"
#include "simulate/log.h"
#include "simulate/parts.h"
#include "simulate/path.h"
#include "simulate/repeat.h"
#include "translate/counters.h"
#include "translate/frames.h"

enum {
	PASSES_BEFORE_COMPILING = 20
};

void replay_fetch(struct simulator *simulator, uint32_t slot, uint64_t address, uint32_t size_bytes)
{
	simulator_access(simulator, CACHE_I1, address, size_bytes, EVENT_I1_MISSES, slot);
}

void replay_read(struct simulator *simulator, uint32_t slot, uint64_t address, uint32_t size_bytes)
{
	simulator_access(simulator, CACHE_D1, address, size_bytes, EVENT_D1_READ_MISSES, slot);
}

void replay_write(struct simulator *simulator, uint32_t slot, uint64_t address, uint32_t size_bytes)
{
	simulator_access(simulator, CACHE_D1, address, size_bytes, EVENT_D1_WRITE_MISSES, slot);
}

void replay_branch(struct simulator *simulator, uint32_t slot, uint64_t address, bool is_taken)
{
	bool is_miss = branch_conditional(&simulator->predictor, address, is_taken);
	simulator_count(simulator, EVENT_BRANCH_MISSES, slot, is_miss);
}

void replay_indirect(struct simulator *simulator, uint32_t slot, uint64_t target, uint64_t address)
{
	if (branch_indirect(&simulator->predictor, address, target))
		simulator_count(simulator, EVENT_INDIRECT_MISSES, slot, 1);
}

void replay_call(struct thread_state *state, uint32_t slot, uint64_t stack_pointer,
		 uint32_t frame_slot)
{
	frames_open(state, (struct frame){stack_pointer, frame_slot, slot + 1});
}

void replay_return(struct thread_state *state, uint64_t stack_pointer)
{
	frames_close_below(state, stack_pointer + 1);
}

static void replay_stretch(struct simulator *simulator, const struct stretch *stretch,
			   const uint64_t *words)
{
	for (uint32_t i = 0; i < stretch->fetch_count; i++) {
		const struct fetch *fetch = &stretch->fetches[i];
		if (!cache_try_hit(&simulator->caches[CACHE_I1], fetch->address, fetch->size_bytes))
			replay_fetch(simulator, fetch->slot, fetch->address, fetch->size_bytes);
	}
	for (uint32_t i = 0; i < stretch->access_count; i++) {
		const struct access *access = &stretch->accesses[i];
		uint64_t address = words[access->word] + (uint64_t)access->displacement;
		if (!cache_try_hit(&simulator->caches[CACHE_D1], address, access->size_bytes))
			simulator_access(simulator, CACHE_D1, address, access->size_bytes,
					 access->event, access->slot);
	}
	for (uint32_t i = 0; i < stretch->branch_count; i++) {
		const struct branch *branch = &stretch->branches[i];
		replay_branch(simulator, branch->slot, branch->address, branch->is_taken);
	}
	if (stretch->repeat)
		repeat_replay(simulator, stretch->repeat, words);
}

/// Replays one pass, which goes on at `target`.
static void replay_pass(struct simulator *simulator, const struct path *path, uint64_t *words,
			uint64_t target)
{
	words[WORD_ZERO] = 0;
	replay_stretch(simulator, &path->first, words);
	for (const struct stretch *stretch = path->first.next; stretch; stretch = stretch->next)
		replay_stretch(simulator, stretch, words);
	if (path->indirect_slot)
		replay_indirect(simulator, path->indirect_slot, target, path->indirect_address);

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

/// Returns the next record.
static uint64_t *replay_record(struct thread_state *state, uint64_t *words)
{
	struct path *path = path_of_edge((uint32_t)words[WORD_EDGE], 0);
	replay_pass(state->simulator, path, words, path->target);
	if (path->frame_slot)
		replay_call(state, path->slot, words[WORD_STACK_POINTER], path->frame_slot);
	else if (path->returns)
		replay_return(state, words[WORD_STACK_POINTER]);
	// Threads may overwrite each other's counts, which only puts the compiling off.
	uint32_t passes = __atomic_load_n(&path->passes, __ATOMIC_RELAXED);
	if (passes <= PASSES_BEFORE_COMPILING)
		__atomic_store_n(&path->passes, passes + 1, __ATOMIC_RELAXED);
	if (passes == PASSES_BEFORE_COMPILING)
		compile_path(state->simulator, path);
	return words + path->word_count;
}

void simulation_catch_up(struct thread_state *state)
{
	uint64_t *words = log_words(state, state->simulator->replayed);
	uint64_t *end = log_words(state, state->log_cursor);
	end[WORD_EDGE] = NO_EDGE;
	if (simulation_settings.simulates_turns)
		turns_resume(state->simulator, &state->thread);
	while (words < end)
		words = compiled_paths[words[WORD_EDGE]] ? compiled_replay(state, words)
							 : replay_record(state, words);
	state->simulator->replayed = state->log_cursor;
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

/// They were stored one at a time just now, so the processor would stall on reading two at once.
static const volatile uint64_t *totals_of(const struct simulator *simulator)
{
	return simulator->summary->events.of;
}

static bool has_events(void)
{
	return simulation_settings.simulates_caches || simulation_settings.simulates_branches;
}

void simulation_call_opened(struct thread_state *state, uint32_t frame_slot)
{
	struct simulator *simulator = state->simulator;
	uint64_t *at_entry = frame_at(simulator, frame_slot)->events_at_entry.of;
	const volatile uint64_t *totals = totals_of(simulator);
	if (has_events()) {
#pragma GCC unroll 16
		for (int event = 0; event < EVENT_COUNT; event++)
			at_entry[event] = totals[event];
	}
	if (parts_have_frame(frame_slot)) {
		simulator->open_count++;
		simulator_settle_weight(simulator);
	}
}

void simulation_call_closed(struct thread_state *state, uint32_t frame_slot, uint32_t cost_slot)
{
	struct simulator *simulator = state->simulator;
	struct simulated_call *call = (struct simulated_call *)&simulator->slots[cost_slot - 1];
	const uint64_t *at_entry = frame_at(simulator, frame_slot)->events_at_entry.of;
	const volatile uint64_t *totals = totals_of(simulator);
	if (has_events()) {
#pragma GCC unroll 16
		for (int event = 0; event < EVENT_COUNT; event++)
			call->events.of[event] += totals[event] - at_entry[event];
	}
	if (parts_have_frame(frame_slot) && simulator->open_count > 0) {
		simulator->open_count--;
		simulator_settle_weight(simulator);
	}
}
