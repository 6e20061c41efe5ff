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
		frames_emit_open(code, edge->frame_slot, edge->slot + 1);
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
static void fill_table(struct exit *exit, size_t bucket_count)
{
	struct target_table *table = exit->table;
	struct target_table filled = *table;
	filled.mask = (uint32_t)((bucket_count - 1) * sizeof(*filled.buckets));
	if (filled.mask != table->mask)
		filled.buckets = cache_allocate(bucket_count * sizeof(*filled.buckets));
	for (size_t i = 0; i < bucket_count; i++)
		__atomic_store_n(&filled.buckets[i], exit->thunk, __ATOMIC_RELAXED);
	for (struct edge *edge = exit->edges; edge; edge = edge->next_of_exit)
		put_in_bucket(&filled, edge);
	__atomic_store_n(&table->buckets, filled.buckets, __ATOMIC_RELEASE);
	__atomic_store_n(&table->mask, filled.mask, __ATOMIC_RELEASE);
}

static size_t bucket_count_of(const struct target_table *table)
{
	return table->mask / sizeof(*table->buckets) + 1;
}

static void add_to_table(struct exit *exit, struct edge *edge)
{
	struct target_table *table = exit->table;
	size_t bucket_count = bucket_count_of(table);
	size_t wanted = table->edge_count++ * BUCKETS_PER_EDGE;
	if (bucket_count > wanted || bucket_count == MOST_BUCKETS) {
		put_in_bucket(table, edge);
		return;
	}
	while (bucket_count <= wanted && bucket_count < MOST_BUCKETS)
		bucket_count *= 2;
	fill_table(exit, bucket_count);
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

struct edge *edges_add(struct exit *exit, struct destination *to, enum count_edge_kind kind)
{
	const struct block *from = exit->block;
	struct edge *edge = cache_allocate(sizeof(*edge));
	*edge = (struct edge){.exit = exit, .target = to->address, .next_of_exit = exit->edges};
	exit->edges = edge;
	if (!exit_is_counted(exit))
		edge->slot = counters_edge_slots(kind);
	if (kind != COUNT_EDGE_PLAIN)
		edge->frame_slot = place_frame_slot(to->place);

	cache_check_room();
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

void edges_break(struct edge *edge)
{
	struct exit *exit = edge->exit;
	cache_check_room();
	struct exit *relink = exit_new(NULL, EXIT_KIND_RELINK, edge->target);
	patch_jump(edge->jump, relink->thunk);
	if (is_direct(exit)) {
		relink->broken = edge;
		return;
	}
	// The next code at this address may be another function, so it gets an edge of its own.
	struct edge **link = &exit->edges;
	while (*link != edge)
		link = &(*link)->next_of_exit;
	*link = edge->next_of_exit;
	if (exit->kind == EXIT_KIND_LANDING) {
		patch_jump(exit->jump, exit->thunk);
	} else {
		exit->table->edge_count--;
		fill_table(exit, bucket_count_of(exit->table));
	}
}
