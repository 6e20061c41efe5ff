#include "translate/edges.h"

#include "translate/counters.h"
#include "translate/exits.h"
#include "translate/frames.h"
#include "translate/ledger.h"

enum {
	BUCKETS_PER_EDGE = 4,
	/// The hash has no more bits.
	MOST_BUCKETS = 1 << 15,
};

static bool is_last_in_cache(const uint8_t *jump)
{
	return jump + JUMP_BYTES == cache_code.next;
}

/// Code is laid out in the order in which it first runs. If the exit's block is the last in the
/// cache, this takes back its last jump, so that the exit falls into what is emitted next. A branch
/// that was taken is turned round for that. It is only safe while no other thread can be there.
static void fall_through(struct exit *exit)
{
	if (!ledger_has_one_thread())
		return;
	struct exit *other = exit->kind == EXIT_KIND_JUMP ? exit->other : NULL;
	if (other && other->jump && is_last_in_cache(other->jump)) {
		uint8_t *branch = exit->jump;
		branch[1] ^= 1;
		patch_jump(branch, other->thunk);
		other->jump = branch;
		cache_code.next = branch + BRANCH_BYTES;
		exit->jump = NULL;
	} else if (is_last_in_cache(exit->jump)) {
		cache_code.next = exit->jump;
		exit->jump = NULL;
	}
}

static void redirect_direct(struct exit *exit, const uint8_t *code)
{
	if (exit->jump)
		patch_jump(exit->jump, code);
	exit->jump = NULL;
}

struct block *edges_add_child(struct exit *exit, const struct destination *to)
{
	fall_through(exit);
	struct block *child = block_translate(to->origin, &to->first, exit->block);
	redirect_direct(exit, child->code);
	return child;
}

static void emit_counting(struct code *code, const struct edge *edge)
{
	if (edge->slot)
		counters_emit(code, edge->exit->block, edge->slot);
	if (edge->frame_slot)
		frames_emit_open(code, edge->frame_slot, edge->slot + 1, 0);
}

static void emit_direct_edge(struct code *code, const struct edge *edge, bool flags_are_live)
{
	if (!edge->frame_slot) {
		if (flags_are_live)
			counters_emit_keeping_flags(code, edge->exit->block, edge->slot);
		else
			emit_counting(code, edge);
		return;
	}
	emit_spill(code, GUEST_RAX);
	if (flags_are_live)
		emit_save_flags(code);
	if (edge->exit->kind == EXIT_KIND_CALL)
		emit_swap_return_address(code, edge->exit->landing);
	emit_counting(code, edge);
	if (flags_are_live)
		emit_restore_flags(code);
	emit_unspill(code, GUEST_RAX);
}

static void emit_edge_in_transit(struct code *code, struct edge *edge, bool flags_are_live)
{
	if (fits_signed_32(edge->target)) {
		EMIT(code, 0x48, 0x81, 0xf9); // cmp rcx, target
		emit_u32(code, (uint32_t)edge->target);
	} else {
		emit_constant(code, GUEST_RAX, edge->target);
		EMIT(code, REX | REX_W, OP_COMPARE, modrm(3, GUEST_RCX, GUEST_RAX));
	}
	bool is_landing = edge->exit->kind == EXIT_KIND_LANDING;
	edge->mismatch = emit_branch(code, IF_NOT_EQUAL,
				     is_landing ? exits_stray_return_code() : edge->exit->thunk);
	emit_counting(code, edge);
	emit_end_transit(code, flags_are_live);
}

static void put_in_bucket(const struct target_table *table, struct edge *edge)
{
	const uint8_t **bucket = target_table_bucket(table, edge->target);
	patch_jump(edge->mismatch, *bucket);
	__atomic_store_n(bucket, edge->code, __ATOMIC_RELEASE);
}

/// A thread that searches meanwhile may miss its target, and goes to the engine.
static void grow_table(struct exit *exit, size_t bucket_count)
{
	struct target_table *table = exit->table;
	struct target_table filled = *table;
	filled.mask = (uint32_t)((bucket_count - 1) * sizeof(*filled.buckets));
	filled.buckets = cache_allocate(bucket_count * sizeof(*filled.buckets));
	for (size_t i = 0; i < bucket_count; i++)
		filled.buckets[i] = exit->thunk;
	for (struct edge *edge = exit->edges; edge; edge = edge->next_of_exit)
		if (edge->mismatch)
			put_in_bucket(&filled, edge);
	__atomic_store_n(&table->buckets, filled.buckets, __ATOMIC_RELEASE);
	__atomic_store_n(&table->mask, filled.mask, __ATOMIC_RELEASE);
}

static void add_to_table(struct exit *exit, struct edge *edge)
{
	struct target_table *table = exit->table;
	size_t bucket_count = table->mask / sizeof(*table->buckets) + 1;
	size_t wanted = table->edge_count++ * BUCKETS_PER_EDGE;
	if (bucket_count > wanted || bucket_count == MOST_BUCKETS) {
		put_in_bucket(table, edge);
		return;
	}
	while (bucket_count <= wanted && bucket_count < MOST_BUCKETS)
		bucket_count *= 2;
	grow_table(exit, bucket_count);
}

void edges_join(struct edge *edge, struct block *root)
{
	patch_jump(edge->jump, root->code);
	edge->next_incoming = root->incoming;
	root->incoming = edge;
}

static bool is_direct(const struct exit *exit)
{
	return exit->kind <= EXIT_KIND_CALL;
}

static struct edge *edge_new(struct exit *exit, uint64_t target)
{
	cache_check_room();
	struct edge *edge = cache_allocate(sizeof(*edge));
	*edge = (struct edge){.exit = exit, .target = target, .next_of_exit = exit->edges};
	exit->edges = edge;
	return edge;
}

struct edge *edges_add(struct exit *exit, struct destination *to, enum count_edge_kind kind)
{
	const struct block *from = exit->block;
	struct edge *edge = edge_new(exit, to->address);
	if (!exit_is_counted(exit))
		edge->slot = counters_edge_slots(kind);
	if (kind != COUNT_EDGE_PLAIN)
		edge->frame_slot = place_frame_slot(to->place);

	bool flags_are_live = destination_flags_are_live(to);
	if (is_direct(exit))
		fall_through(exit);
	edge->code = cache_code.next;
	// A direct edge outlives the code of another origin, and what replaces that may read flags.
	if (is_direct(exit))
		emit_direct_edge(&cache_code, edge, flags_are_live || to->origin != from->origin);
	else
		emit_edge_in_transit(&cache_code, edge, flags_are_live);
	edge->jump = emit_jump(&cache_code, exit->thunk);
	struct block *root = destination_root(to, flags_are_live);
	edges_join(edge, root);
	if (edge->slot)
		counters_define_edge(edge->slot, from, from->instruction_count, kind, root);

	if (is_direct(exit))
		redirect_direct(exit, edge->code);
	else if (exit->kind == EXIT_KIND_LANDING)
		patch_jump(exit->jump, edge->code);
	else
		add_to_table(exit, edge);
	return edge;
}

/// Returns code that restores rax, and takes a copy of the exit which will not look through stubs.
static const uint8_t *emit_exit_to_stub(const struct exit *exit)
{
	struct exit *copy = exit_new(exit->block, exit->kind, exit->target);
	copy->landing = exit->kind == EXIT_KIND_CALL ? exit->landing : NULL;
	copy->stub_attempts = UINT8_MAX;
	const uint8_t *code = cache_thunks.next;
	emit_unspill(&cache_thunks, GUEST_RAX);
	copy->jump = emit_jump(&cache_thunks, copy->thunk);
	return code;
}

void edges_add_through_stub(struct exit *exit, enum count_edge_kind kind, struct destination *to,
			    const struct plt_stub *stub, struct destination *function)
{
	struct code *code = &cache_code;
	struct edge *edge = edge_new(exit, function->address);
	uint32_t slot = counters_stub_slots();
	fall_through(exit);
	edge->code = code->next;
	emit_spill(code, GUEST_RAX);
	EMIT(code, REX | REX_W, 0xa1); // mov rax, [pointer_address]
	emit_bytes(code, &stub->pointer_address, sizeof(stub->pointer_address));
	emit_cache_data(code, OP_COMPARE, WIDTH_64, GUEST_RAX, &edge->target);
	edge->mismatch = emit_branch(code, IF_NOT_EQUAL, emit_exit_to_stub(exit));
	if (exit->kind == EXIT_KIND_CALL)
		emit_swap_return_address(code, exit->landing);
	emit_gs_add(code, slot_offset(slot), 1);
	emit_gs_add(code, slot_offset(COUNT_TOTAL_SLOT),
		    block_path_length(exit->block) + stub->instruction_count);
	frames_emit_open(code, place_frame_slot(function->place), slot + 1,
			 stub->instruction_count);
	emit_unspill(code, GUEST_RAX);
	edge->jump = emit_jump(code, exit->thunk);

	struct block *root = destination_root(function, destination_flags_are_live(function));
	edges_join(edge, root);
	counters_define_stub_edges(slot, exit->block, kind, destination_root(to, true), root);
	redirect_direct(exit, edge->code);
}

void edges_break(struct edge *edge)
{
	struct exit *exit = edge->exit;
	cache_check_room();
	struct exit *relink = exit_new(NULL, EXIT_KIND_RELINK, edge->target);
	patch_jump(edge->jump, relink->thunk);
	if (!edge->mismatch) {
		relink->broken = edge;
		return;
	}
	// The next code at this address may be another function, so it gets an edge of its own.
	patch_branch_always(edge->mismatch);
	edge->mismatch = NULL;
	if (exit->kind == EXIT_KIND_LANDING)
		patch_jump(exit->jump, exit->thunk);
	else if (!is_direct(exit))
		exit->table->edge_count--;
}
