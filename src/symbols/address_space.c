#include "symbols/address_space.h"

#include "base/sorted.h"

/// The index of the first mapping that ends after an address.
static size_t first_ending_after(const struct address_space *space, uint64_t runtime_addr)
{
	return VEC_COUNT_UP_TO(&space->mappings, end, runtime_addr);
}

void address_space_map(struct address_space *space, struct code_mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	// At worst, the new mapping splits an old one in two.
	VEC_RESERVE(&space->mappings, space->mappings.count + 2);
	struct code_mapping *items = space->mappings.items;
	size_t count = space->mappings.count;
	size_t first = first_ending_after(space, mapping.start);
	size_t after = first;
	while (after < count && items[after].start < mapping.end)
		after++;

	struct code_mapping pieces[3];
	size_t piece_count = 0;
	if (first < after && items[first].start < mapping.start) {
		pieces[piece_count] = items[first];
		pieces[piece_count++].end = mapping.start;
	}
	pieces[piece_count++] = mapping;
	if (first < after && items[after - 1].end > mapping.end) {
		pieces[piece_count] = items[after - 1];
		pieces[piece_count++].start = mapping.end;
	}

	memmove(items + first + piece_count, items + after, (count - after) * sizeof(*items));
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	space->mappings.count = first + piece_count + (count - after);
}

const struct code_mapping *address_space_find(const struct address_space *space,
					      uint64_t runtime_addr)
{
	size_t index = first_ending_after(space, runtime_addr);
	if (index == space->mappings.count || space->mappings.items[index].start > runtime_addr)
		return NULL;
	return &space->mappings.items[index];
}

void address_space_copy(const struct address_space *from, struct address_space *to)
{
	to->mappings.count = 0;
	VEC_FOREACH(mapping, &from->mappings)
		VEC_PUSH(&to->mappings, *mapping);
}

void address_space_release(struct address_space *space)
{
	vec_release(&space->mappings);
	*space = (struct address_space){0};
}
