#include "translator.h"

#include "simulate/simulation.h"
#include "translate/counters.h"
#include "translate/exits.h"
#include "translate/forget.h"
#include "translate/frames.h"
#include "translate/ledger.h"
#include "translate/link.h"
#include "translate/places.h"
#include "translate/relocate.h"
#include "translate/stacks.h"

static void release_lock(const bool *held)
{
	(void)held;
	engine_unlock();
}

/// Holds the engine's lock to the end of the scope.
#define LOCKED \
	__attribute__((cleanup(release_lock), unused)) const bool held = (engine_lock(), true)

/// Counts the part of a tree that the thread has run, if it is not going on there after all.
static void leave_tree(struct thread_state *state)
{
	if (state->resume)
		counters_count_part(state, state->resume, 0);
	state->resume = NULL;
}

void translator_init(const char *program, char *const *arguments)
{
	LOCKED;
	ledger_open(program, arguments);
	cache_init();
	decode_init();
	simulation_init();
	frames_init();
	exits_init();
}

struct thread *translator_thread_new(void)
{
	LOCKED;
	struct thread_state *state = ledger_thread_new();
	state->thread.self = &state->thread;
	if (simulation_is_on)
		simulation_thread_new(state);
	frames_start_thread(state);
	return &state->thread;
}

void translator_thread_start(struct thread *thread)
{
	LOCKED;
	ledger_thread_start(state_of(thread));
	link_enter_from_outside(state_of(thread), COUNT_EDGE_THREAD_START, FRAME_NEVER_RETURNS);
}

void translator_thread_end(struct thread *thread)
{
	LOCKED;
	struct thread_state *state = state_of(thread);
	leave_tree(state);
	frames_close_below(state, UINT64_MAX);
	if (simulation_is_on)
		simulation_thread_end(state);
	ledger_thread_end(state);
}

void translator_left_cache(struct thread *thread)
{
	struct thread_state *state = state_of(thread);
	if (simulation_is_on)
		simulation_catch_up(state);
	if (!state->exit_offset)
		return;
	LOCKED;
	struct exit *exit = cache_data_at(state->exit_offset);
	state->exit_offset = 0;
	state->resume = NULL;
	link_exit(state, exit);
}

static struct translation fault_at(const struct destination *to)
{
	if (!to->origin)
		return (struct translation){NULL, TRANSLATION_NOT_EXECUTABLE, to->address};
	if (to->first.kind == INSTRUCTION_NOT_EXECUTABLE)
		return (struct translation){NULL, TRANSLATION_NOT_EXECUTABLE,
					    to->address + to->first.available};
	if (to->first.kind != INSTRUCTION_UNDEFINED)
		decode_refuse(to->origin, &to->first);
	return (struct translation){NULL, TRANSLATION_UNDEFINED_OPCODE, to->address};
}

struct translation translator_find(struct thread *thread)
{
	LOCKED;
	struct thread_state *state = state_of(thread);
	const struct block *resume = state->resume;
	if (resume && resume->address == thread->pc && !resume->root->is_forgotten)
		return (struct translation){.entry = resume->code};
	leave_tree(state);
	if (simulation_is_on)
		simulation_serve_listener(state);
	struct destination to;
	if (!destination_find(thread->pc, &to))
		return fault_at(&to);
	return (struct translation){
		.entry = destination_root(&to, destination_flags_are_live(&to))->code};
}

/// The rounds of a `rep` instruction that is stopped in the middle. It starts afresh afterwards.
static void count_rounds(struct thread_state *state, const struct block *block,
			 const greg_t *registers)
{
	uint64_t rounds = state->rounds_before - registers[REG_RCX];
	if (block->repeats_32_bits)
		rounds = (uint32_t)rounds;
	if (simulation_is_on) {
		simulation_cut_repeat(state, block, rounds, registers[REG_RSI], registers[REG_RDI]);
		return;
	}
	state_slots(state)[block->repeat_slot] += rounds;
	state_slots(state)[COUNT_TOTAL_SLOT] += rounds;
}

bool translator_recover(struct thread *thread, greg_t *registers, bool fault)
{
	LOCKED;
	struct thread_state *state = state_of(thread);
	const uint8_t *address = (const uint8_t *)registers[REG_RIP];
	const struct block *block = block_at_code(address);
	if (!block)
		return false;
	size_t offset = address - block->code;
	unsigned executed = block->instruction_count;
	while (block->points[executed].offset > offset)
		executed--;
	const struct point *point = &block->points[executed];

	if (block->repeat_slot && offset == block->repeat_offset)
		count_rounds(state, block, registers);
	else if (offset != point->offset && !fault)
		return false;
	else if (offset != point->offset && point->spilled != NO_SPILL)
		registers[register_in_context(point->spilled)] = (greg_t)state->spilled_other;
	state->resume = NULL;
	counters_count_part(state, block, executed);
	registers[REG_RIP] = (greg_t)block_address_after(block, executed);
	return true;
}

void translator_signal_enter(struct thread *thread)
{
	LOCKED;
	struct thread_state *state = state_of(thread);
	leave_tree(state);
	stacks_enter_handler(state, thread->registers[GUEST_RSP]);
	link_enter_from_outside(state, COUNT_EDGE_SIGNAL, thread->registers[GUEST_RSP]);
}

void translator_signal_return(struct thread *thread)
{
	LOCKED;
	stacks_leave_handler(state_of(thread), thread->registers[GUEST_RSP]);
}

void translator_invalidate(uint64_t start, uint64_t end)
{
	LOCKED;
	forget_range(start, end);
}

void translator_before_fork(struct thread *thread)
{
	stacks_before_fork(state_of(thread));
}

void translator_after_fork(struct thread *thread, bool is_child)
{
	if (is_child)
		ledger_fork(state_of(thread));
	if (is_child && simulation_is_on)
		simulation_forked(state_of(thread));
	stacks_after_fork(state_of(thread), is_child);
}

void translator_finish(struct thread *thread, enum count_ending ending)
{
	LOCKED;
	if (thread) {
		leave_tree(state_of(thread));
		ledger_thread_name(state_of(thread));
	}
	ledger_set_ending(ending);
}
