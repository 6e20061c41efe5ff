#include "translate/link.h"

#include "translate/address_map.h"
#include "translate/counters.h"
#include "translate/edges.h"
#include "translate/exits.h"
#include "translate/frames.h"
#include "translate/places.h"
#include "translate/stacks.h"

enum {
	/// How often code is copied into trees before it gets a root of its own.
	MOST_COPIES = 5,
	MOST_STUB_ATTEMPTS = 4,
};

static uint64_t stack_pointer_of(const struct thread_state *state)
{
	return state->thread.registers[GUEST_RSP];
}

/// What the edge's code would have done.
static void take_edge(struct thread_state *state, const struct edge *edge)
{
	if (edge->slot)
		counters_count(state, edge->slot, block_path_length(edge->exit->block));
	if (edge->frame_slot)
		frames_open(state, (struct frame){stack_pointer_of(state), edge->frame_slot,
						  edge->slot + 1});
}

/// Counts the exit's block for a pass that no edge of the cache takes.
static void count_unlinked(struct thread_state *state, struct exit *exit)
{
	const struct block *block = exit->block;
	if (!exit->slot)
		exit->slot = counters_add_plain_edge(block, block->instruction_count);
	counters_count(state, exit->slot, block_path_length(block));
}

static enum count_edge_kind edge_kind_of(const struct exit *exit, const struct destination *to)
{
	if (exit->kind == EXIT_KIND_CALL || exit->kind == EXIT_KIND_INDIRECT_CALL)
		return COUNT_EDGE_CALL;
	if (exit->kind != EXIT_KIND_JUMP && exit->kind != EXIT_KIND_INDIRECT_JUMP &&
	    exit->kind != EXIT_KIND_SWITCHING_JUMP)
		return COUNT_EDGE_PLAIN;
	const struct block *from = exit->block;
	return origin_jump_is_call(from->origin, from->address, to->origin, to->address)
		       ? COUNT_EDGE_TAIL_CALL
		       : COUNT_EDGE_PLAIN;
}

/// Whether to copy the target into the exit's tree, which saves counting the way there. A jump back
/// to code that has run is a loop, and needs a root.
static bool should_copy(const struct exit *exit, const struct destination *to)
{
	const struct block *from = exit->block;
	if (to->origin != from->origin || from->root->is_forgotten || to->place->root)
		return false;
	if (to->place->copies == 0)
		return true;
	// A switch of stacks is only seen within a tree.
	unsigned most = from->stack_effect == STACK_FROM_MEMORY ? 2 * MOST_COPIES : MOST_COPIES;
	return to->address > from->address && to->place->copies < most;
}

/// Counts a call that the engine makes each time. `block` is NULL if no instruction made it.
static void count_call(struct thread_state *state, const struct block *block,
		       enum count_edge_kind kind, struct destination *to, uint64_t stack_pointer)
{
	static struct address_map slots;
	const struct block *callee = destination_root(to, destination_flags_are_live(to));
	uint64_t from = block ? block->number : COUNT_NONE - kind;
	void **known = address_map_at(&slots, from << 32 | callee->number);
	uint32_t slot = (uint32_t)(uintptr_t)*known;
	if (!slot) {
		slot = counters_edge_slots(kind);
		counters_define_edge(slot, block, block ? block->instruction_count : 0, kind,
				     callee);
		*known = (void *)(uintptr_t)slot;
	}
	counters_count(state, slot, block ? block_path_length(block) : 0);
	frames_open(state, (struct frame){stack_pointer, place_frame_slot(to->place), slot + 1});
}

/// A stub is not bound until it first runs, so this may leave the exit for its next pass. Returns
/// false if the exit needs an ordinary edge.
static bool link_through_stub(struct exit *exit, enum count_edge_kind kind, struct destination *to)
{
	struct plt_stub stub;
	if (simulation_is_on || exit->stub_attempts >= MOST_STUB_ATTEMPTS ||
	    to->origin != exit->block->origin || !plt_stub_at(to->origin, to->address, &stub))
		return false;
	exit->stub_attempts++;
	uint64_t target = plt_stub_target(to->origin, &stub);
	struct destination function;
	if (target && destination_find(target, &function) &&
	    origin_jump_is_call(to->origin, to->address, function.origin, target))
		edges_add_through_stub(exit, kind, to, &stub, &function);
	return true;
}

static void link_direct(struct thread_state *state, struct exit *exit)
{
	struct destination to;
	if (!destination_find(exit->target, &to)) {
		count_unlinked(state, exit);
		return;
	}
	enum count_edge_kind kind = edge_kind_of(exit, &to);
	// Another thread may have linked the exit while this one waited for the lock.
	bool is_linked = !exit->jump;
	if (kind != COUNT_EDGE_PLAIN && (is_linked || link_through_stub(exit, kind, &to))) {
		count_call(state, exit->block, kind, &to, stack_pointer_of(state));
	} else if (is_linked) {
		count_unlinked(state, exit);
	} else if (kind == COUNT_EDGE_PLAIN && should_copy(exit, &to)) {
		to.place->copies++;
		state->resume = edges_add_child(exit, &to);
	} else {
		take_edge(state, edges_add(exit, &to, kind));
	}
}

/// Threads that miss the same target at once add an edge each, which does no harm.
static void link_indirect(struct thread_state *state, struct exit *exit, uint64_t target)
{
	struct destination to;
	if (destination_find(target, &to))
		take_edge(state, edges_add(exit, &to, edge_kind_of(exit, &to)));
	else if (!exit_is_counted(exit))
		count_unlinked(state, exit);
}

static void relink(struct exit *exit)
{
	struct destination to;
	if (exit->broken && destination_find(exit->target, &to)) {
		edges_join(exit->broken, destination_root(&to, destination_flags_are_live(&to)));
		exit->broken = NULL;
	}
}

void link_enter_from_outside(struct thread_state *state, enum count_edge_kind kind,
			     uint64_t stack_pointer)
{
	struct destination to;
	if (destination_find(state->thread.pc, &to))
		count_call(state, NULL, kind, &to, stack_pointer);
}

static void switch_stacks(struct thread_state *state, struct exit *exit)
{
	struct destination to;
	uint64_t stack_pointer = stack_pointer_of(state);
	bool is_found = destination_find(state->thread.pc, &to);
	// The loader loads its stack pointer before it jumps to the program, or to a function that
	// it has just bound.
	if (is_found && edge_kind_of(exit, &to) == COUNT_EDGE_TAIL_CALL &&
	    stacks_allow_tail_call(state, stack_pointer)) {
		frames_close_below(state, stack_pointer);
		count_call(state, exit->block, COUNT_EDGE_TAIL_CALL, &to, stack_pointer);
		return;
	}
	count_unlinked(state, exit);
	bool is_entry = is_found && origin_starts_function(to.origin, to.address);
	bool may_be_epilogue = exit->kind == EXIT_KIND_SWITCHING_RETURN && !is_entry &&
			       exit->block->stack_effect != STACK_FROM_MEMORY;
	// Nothing returns to the start of a function, so there a coroutine starts.
	if (!stacks_switch(state, stack_pointer, state->thread.pc, may_be_epilogue) && is_entry)
		count_call(state, NULL, COUNT_EDGE_THREAD_START, &to, stack_pointer);
}

void link_exit(struct thread_state *state, struct exit *exit)
{
	struct thread *thread = &state->thread;
	thread->pc = exit->target;
	switch (exit->kind) {
	case EXIT_KIND_CALL:
		exits_swap_return_address(state, exit->landing);
		link_direct(state, exit);
		break;
	case EXIT_KIND_ONWARD:
	case EXIT_KIND_JUMP:
		link_direct(state, exit);
		break;
	case EXIT_KIND_INDIRECT_JUMP:
	case EXIT_KIND_INDIRECT_CALL:
	case EXIT_KIND_LANDING:
	case EXIT_KIND_STRAY_RETURN:
		thread->pc = exits_end_transit(state);
		if (exit->kind == EXIT_KIND_LANDING && thread->pc != exit->target)
			exit = exits_stray_return();
		link_indirect(state, exit, thread->pc);
		break;
	case EXIT_KIND_SWITCHING_JUMP:
	case EXIT_KIND_SWITCHING_RETURN:
		thread->pc = exits_end_transit(state);
		switch_stacks(state, exit);
		break;
	case EXIT_KIND_SWITCHING_CALL:
		counters_count_part(state, exit->block, exit->block->instruction_count - 1);
		stacks_call_after_load(state, stack_pointer_of(state),
				       exit->block->stack_effect == STACK_FROM_MEMORY);
		break;
	case EXIT_KIND_SYSTEM:
		count_unlinked(state, exit);
		break;
	case EXIT_KIND_RELINK:
		relink(exit);
		break;
	case EXIT_KIND_SERVICE:
		exit->service(state, exit->block);
		state->resume = exit->block;
		break;
	}
}
