#include "accel/rewriting/bolt_tables.h"

#include <elf.h>

#include "base/sorted.h"

enum {
	NOTE_ALIGNMENT = 4,
	/// Blocks that nothing reaches are numbered, but named by no record.
	MOST_UNNAMED_BLOCKS = 4096,
};

// The records are read as they lie.
_Static_assert(sizeof(struct bolt_target) == 16 && sizeof(struct bolt_edge) == 28 &&
		       sizeof(struct bolt_call) == 32 && sizeof(struct bolt_entry) == 16,
	       "the layouts are BOLT's");

/// `items` and `count` are those of an empty vector.
static bool read_records(struct cursor *in, uint64_t size_bytes, size_t item_bytes, void *items,
			 size_t *count)
{
	if (size_bytes > cursor_left(in) || size_bytes % item_bytes != 0)
		return false;
	if (size_bytes == 0)
		return true;
	*count = size_bytes / item_bytes;
	void *records = memory_new(*count, item_bytes);
	memcpy(items, &records, sizeof(records));
	return cursor_copy(in, size_bytes, records);
}

/// Reads a number, and then that many times `unit_bytes` of records.
#define READ_LIST(in, unit_bytes, vec)                                                          \
	({                                                                                      \
		uint32_t units_;                                                                \
		cursor_u32(in, &units_) &&                                                      \
			read_records(in, (uint64_t)units_ *(unit_bytes), sizeof(*(vec)->items), \
				     &(vec)->items, &(vec)->count);                             \
	})

static void raise_above(uint64_t *bound, uint64_t number)
{
	if (number >= *bound)
		*bound = number == UINT64_MAX ? number : number + 1;
}

static bool read_function(struct cursor *in, struct bolt_function *function, uint64_t *counters)
{
	size_t start = cursor_offset(in);
	if (!READ_LIST(in, sizeof(struct bolt_leaf), &function->leaves) ||
	    !READ_LIST(in, sizeof(struct bolt_edge), &function->edges) ||
	    !READ_LIST(in, sizeof(struct bolt_call), &function->calls) ||
	    !READ_LIST(in, sizeof(struct bolt_entry), &function->entries))
		return false;

	uint64_t blocks = 0;
	VEC_FOREACH(leaf, &function->leaves) {
		raise_above(&blocks, leaf->block);
		raise_above(counters, leaf->counter);
	}
	VEC_FOREACH(edge, &function->edges) {
		raise_above(&blocks, edge->from_block);
		raise_above(&blocks, edge->to_block);
		if (edge->counter != NO_COUNTER)
			raise_above(counters, edge->counter);
	}
	VEC_FOREACH(call, &function->calls) {
		raise_above(&blocks, call->from_block);
		if (call->counter != NO_COUNTER)
			raise_above(counters, call->counter);
	}
	VEC_FOREACH(entry, &function->entries)
		raise_above(&blocks, entry->block);
	function->block_count = (uint32_t)blocks;
	return blocks <= cursor_offset(in) - start + MOST_UNNAMED_BLOCKS;
}

static bool read_tables(struct cursor note, struct bolt_tables *tables)
{
	Elf64_Nhdr header;
	struct cursor owner;
	struct cursor in;
	uint32_t functions_bytes;
	struct cursor functions;
	if (!cursor_copy(&note, sizeof(header), &header) ||
	    !cursor_slice(&note, header.n_namesz + -(uint64_t)header.n_namesz % NOTE_ALIGNMENT,
			  &owner) ||
	    !cursor_slice(&note, header.n_descsz, &in) ||
	    !READ_LIST(&in, 1, &tables->indirect_calls) || !READ_LIST(&in, 1, &tables->targets) ||
	    !cursor_u32(&in, &functions_bytes) || !cursor_slice(&in, functions_bytes, &functions) ||
	    !cursor_slice(&in, cursor_left(&in), &tables->strings))
		return false;
	VEC_SORT_BY(&tables->targets, new_elf_vaddr);

	uint64_t counters = 0;
	while (cursor_left(&functions) > 0) {
		VEC_PUSH(&tables->functions, (struct bolt_function){0});
		if (!read_function(&functions, &VEC_LAST(&tables->functions), &counters))
			return false;
	}
	tables->counter_count = counters;
	// Each counter has a record.
	return counters <= functions_bytes;
}

struct error *bolt_tables_parse(struct cursor note, struct bolt_tables *out)
{
	if (read_tables(note, out))
		return NULL;
	return error_hint(
		error_new("BOLT's description of its counters cannot be read"),
		"the file is damaged, or this BOLT is too new: 19 and 22 are known to work");
}

void bolt_tables_release(struct bolt_tables *tables)
{
	VEC_FOREACH(function, &tables->functions) {
		vec_release(&function->leaves);
		vec_release(&function->edges);
		vec_release(&function->calls);
		vec_release(&function->entries);
	}
	vec_release(&tables->functions);
	vec_release(&tables->targets);
	vec_release(&tables->indirect_calls);
}

const char *bolt_tables_name(const struct bolt_tables *tables, struct bolt_place place)
{
	struct cursor in = tables->strings;
	const char *name;
	bool is_usable = cursor_seek(&in, place.name) && cursor_string(&in, &name) && *name &&
			 !strchr(name, '\n');
	return is_usable ? name : NULL;
}

const struct bolt_target *bolt_tables_target(const struct bolt_tables *tables,
					     uint64_t new_elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(&tables->targets, new_elf_vaddr, new_elf_vaddr);
	const struct bolt_target *target = count ? &tables->targets.items[count - 1] : NULL;
	return target && target->new_elf_vaddr == new_elf_vaddr ? target : NULL;
}
