#include "accel/rewriting/edge_profile.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/index_map.h"
#include "base/text.h"

#define UNKNOWN_PLACE "0 [unknown] 0"
/// The last line names the executable. To BOLT it is a branch outside it, which it passes over.
#define IDENTITY_LINE UNKNOWN_PLACE " 0 executable-%016" PRIx64 " 0 0 0\n"

struct block_flow {
	/// How often it ran.
	uint64_t runs;
	/// The sum of the edges that lead to it, as far as they are known.
	uint64_t inflow;
	/// The most that a counter within it has seen.
	uint64_t counted;
	/// The edge without a counter that leads to it, plus one.
	uint32_t tree_edge;
	/// How many such edges from it are not worked out yet.
	uint32_t open_edges;
};

struct profile_writer {
	const struct bolt_tables *tables;
	const uint64_t *counters;
	struct buffer *out;
	/// For each of the tables' targets: how often it was entered, and how often by a known
	/// call.
	uint64_t *entered;
	uint64_t *called;
	uint64_t written_events;
	uint64_t unnamed_events;
};

static uint64_t difference_or_zero(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static bool is_named(const struct profile_writer *writer, const struct bolt_place *place)
{
	return !place || bolt_tables_name(writer->tables, *place);
}

static void write_place(struct profile_writer *writer, const struct bolt_place *place)
{
	if (place)
		buffer_printf(writer->out, "1 %s %x ", bolt_tables_name(writer->tables, *place),
			      place->offset);
	else
		buffer_puts(writer->out, UNKNOWN_PLACE " ");
}

/// NULL stands for a place outside the instrumented code.
static void write_branch(struct profile_writer *writer, const struct bolt_place *from,
			 const struct bolt_place *to, uint64_t count)
{
	if (count == 0)
		return;
	if (!is_named(writer, from) || !is_named(writer, to)) {
		writer->unnamed_events += count;
		return;
	}
	write_place(writer, from);
	write_place(writer, to);
	buffer_printf(writer->out, "0 %" PRIu64 "\n", count);
	writer->written_events += count;
}

static void add_to_target(const struct profile_writer *writer, uint64_t *sums,
			  uint64_t new_elf_vaddr, uint64_t count)
{
	const struct bolt_target *target = bolt_tables_target(writer->tables, new_elf_vaddr);
	if (target)
		sums[target - writer->tables->targets.items] += count;
}

static void take_counters(const struct bolt_function *function, const uint64_t *counters,
			  struct block_flow *blocks, uint64_t *edge_counts)
{
	for (uint32_t i = 0; i < function->edges.count; i++) {
		const struct bolt_edge *edge = &function->edges.items[i];
		if (edge->counter != NO_COUNTER) {
			edge_counts[i] = counters[edge->counter];
			blocks[edge->from_block].runs += edge_counts[i];
			blocks[edge->to_block].inflow += edge_counts[i];
		} else if (!blocks[edge->to_block].tree_edge) {
			blocks[edge->to_block].tree_edge = i + 1;
			blocks[edge->from_block].open_edges++;
		}
	}
	VEC_FOREACH(leaf, &function->leaves)
		blocks[leaf->block].counted = counters[leaf->counter];
	// A call that may throw has a counter, as its block may not be left by an edge.
	VEC_FOREACH(call, &function->calls) {
		struct block_flow *block = &blocks[call->from_block];
		if (call->counter != NO_COUNTER && counters[call->counter] > block->counted)
			block->counted = counters[call->counter];
	}
}

/// What flows into a block flows out of it. So from the leaves of each tree upwards, a block's one
/// unknown edge is what it ran less its other edges.
static void infer_edges(const struct bolt_function *function, struct block_flow *blocks,
			uint64_t *edge_counts)
{
	AUTO(vec_release) VEC(uint32_t) ready = {0};
	for (uint32_t block = 0; block < function->block_count; block++)
		if (blocks[block].open_edges == 0)
			VEC_PUSH(&ready, block);
	while (ready.count > 0) {
		struct block_flow *block = &blocks[ready.items[--ready.count]];
		if (block->counted > block->runs)
			block->runs = block->counted;
		if (!block->tree_edge)
			continue;
		uint32_t parent = function->edges.items[block->tree_edge - 1].from_block;
		// The counters are read while they change, so they need not add up exactly.
		uint64_t count = difference_or_zero(block->runs, block->inflow);
		edge_counts[block->tree_edge - 1] = count;
		block->inflow += count;
		blocks[parent].runs += count;
		if (--blocks[parent].open_edges == 0)
			VEC_PUSH(&ready, parent);
	}
}

/// Returns true if the function ran.
static bool write_function(struct profile_writer *writer, const struct bolt_function *function)
{
	AUTO(memory_release)
	struct block_flow *blocks = memory_new(function->block_count + 1, sizeof(*blocks));
	AUTO(memory_release)
	uint64_t *edge_counts = memory_new(function->edges.count + 1, sizeof(*edge_counts));
	take_counters(function, writer->counters, blocks, edge_counts);
	infer_edges(function, blocks, edge_counts);

	for (size_t i = 0; i < function->edges.count; i++)
		write_branch(writer, &function->edges.items[i].from, &function->edges.items[i].to,
			     edge_counts[i]);
	VEC_FOREACH(call, &function->calls) {
		uint64_t count = call->counter == NO_COUNTER ? blocks[call->from_block].runs
							     : writer->counters[call->counter];
		write_branch(writer, &call->from, &call->to, count);
		add_to_target(writer, writer->called, call->target_new_elf_vaddr, count);
	}
	VEC_FOREACH(entry, &function->entries)
		add_to_target(
			writer, writer->entered, entry->new_elf_vaddr,
			difference_or_zero(blocks[entry->block].runs, blocks[entry->block].inflow));

	for (uint32_t block = 0; block < function->block_count; block++)
		if (blocks[block].runs > 0)
			return true;
	return false;
}

static void write_indirect_call(struct profile_writer *writer, const struct counter_map *map,
				const struct call_slot *slot)
{
	if (slot->site_plus_one - 1 >= writer->tables->indirect_calls.count) {
		writer->unnamed_events += slot->count;
		return;
	}
	// A pointer to a function is its old address.
	uint64_t elf_vaddr = map->places.recorder_elf_vaddr + (uint64_t)slot->target_distance;
	const struct image_entry *entry = counter_map_entry(map, elf_vaddr);
	if (entry)
		elf_vaddr = entry->new_elf_vaddr;
	const struct bolt_target *target = bolt_tables_target(writer->tables, elf_vaddr);
	write_branch(writer, &writer->tables->indirect_calls.items[slot->site_plus_one - 1],
		     target ? &target->place : NULL, slot->count);
	add_to_target(writer, writer->called, elf_vaddr, slot->count);
}

void edge_profile_format(const struct counter_map *map, const uint64_t *counters,
			 const call_slot_list *calls, struct buffer *out,
			 struct branch_summary *summary)
{
	const struct bolt_tables *tables = &map->tables;
	AUTO(memory_release)
	uint64_t *entered = memory_new(tables->targets.count + 1, sizeof(*entered));
	AUTO(memory_release)
	uint64_t *called = memory_new(tables->targets.count + 1, sizeof(*called));
	struct profile_writer writer = {.tables = tables,
					.counters = counters,
					.out = out,
					.entered = entered,
					.called = called};

	summary->function_count = tables->functions.count;
	summary->active_function_count = 0;
	VEC_FOREACH(function, &tables->functions)
		summary->active_function_count += write_function(&writer, function);
	VEC_FOREACH(slot, calls)
		write_indirect_call(&writer, map, slot);
	// Calls from libraries and from old code, and indirect tail calls, show only in the callee.
	for (size_t i = 0; i < tables->targets.count; i++)
		write_branch(&writer, NULL, &tables->targets.items[i].place,
			     difference_or_zero(entered[i], called[i]));
	buffer_printf(out, IDENTITY_LINE, map->places.origin_identity);

	summary->event_count = writer.written_events + writer.unnamed_events;
	summary->matched_share =
		summary->event_count ? (double)writer.written_events / (double)summary->event_count
				     : 0;
}

struct error *edge_profile_check(const char *path, uint64_t identity, const char *name)
{
	AUTO(buffer_release) struct buffer profile = {0};
	struct error *err = file_read(path, &profile);
	if (err)
		return err;
	AUTO(memory_release) char *line = string_format(IDENTITY_LINE, identity);
	if (text_ends_with(buffer_text(&profile), line))
		return NULL;
	return error_hint(error_new("mismatch: the profile was not collected on this build of %s, "
				    "so none of it (0 %%) matches",
				    name),
			  "collect a new one with `hotseat accel start`");
}
