#include "mappings.h"

#include "engine.h"
#include "layout.h"
#include "translator.h"

#include <stdlib.h>
#include <string.h>

/// By descending address.
static struct mapping *table;
static size_t count;
static size_t capacity;
static uint64_t floor_address = LAYOUT_LOADER;

/// The index of the highest mapping that starts below `address`.
static size_t first_below(uint64_t address)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table[middle].start < address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void insert(size_t index, struct mapping mapping)
{
	if (count == capacity) {
		capacity = capacity ? 2 * capacity : 256;
		struct mapping *larger = realloc(table, capacity * sizeof(*table));
		if (!larger)
			engine_refuse("out of memory for the table of mappings");
		table = larger;
	}
	memmove(&table[index + 1], &table[index], (count - index) * sizeof(*table));
	table[index] = mapping;
	count++;
}

static void erase(size_t from, size_t to)
{
	if (from == to)
		return;
	memmove(&table[from], &table[to], (count - to) * sizeof(*table));
	count -= to - from;
}

static void split_at(uint64_t address)
{
	size_t index = first_below(address);
	if (index == count || table[index].end <= address)
		return;
	struct mapping upper = table[index];
	upper.file_offset += address - upper.start;
	upper.start = address;
	table[index].end = address;
	insert(index, upper);
}

/// Joins the mappings that meet at `address`, if one continues the other.
static void join_at(uint64_t address)
{
	size_t index = first_below(address);
	if (index == 0 || index == count)
		return;
	struct mapping *lower = &table[index];
	const struct mapping *upper = &table[index - 1];
	if (lower->end != upper->start || lower->path != upper->path ||
	    lower->protection != upper->protection || lower->shared || upper->shared)
		return;
	if (lower->path && lower->file_offset + (lower->end - lower->start) != upper->file_offset)
		return;
	lower->end = upper->end;
	erase(index - 1, index);
}

void mappings_discard_code(uint64_t start, uint64_t end)
{
	for (size_t i = first_below(end); i < count && table[i].end > start; i++) {
		if (table[i].protection & PROT_EXEC) {
			translator_invalidate(start, end);
			return;
		}
	}
}

void mappings_remove(uint64_t start, uint64_t end)
{
	mappings_discard_code(start, end);
	split_at(start);
	split_at(end);
	erase(first_below(end), first_below(start));
}

void mappings_add(struct mapping mapping)
{
	mappings_remove(mapping.start, mapping.end);
	insert(first_below(mapping.start), mapping);
	join_at(mapping.start);
	join_at(mapping.end);
}

void mappings_protect(uint64_t start, uint64_t end, int protection)
{
	split_at(start);
	split_at(end);
	for (uint64_t below = end; below > start;) {
		size_t index = first_below(below);
		if (index == count || table[index].start < start)
			break;
		struct mapping *mapping = &table[index];
		if (mapping->protection != protection)
			mappings_discard_code(mapping->start, mapping->end);
		mapping->protection = protection;
		below = mapping->start;
		join_at(mapping->end);
	}
	join_at(start);
}

const struct mapping *mappings_find(uint64_t address)
{
	size_t index = first_below(address + 1);
	return index < count && table[index].end > address ? &table[index] : NULL;
}

const struct mapping *mappings_at(size_t index)
{
	return index < count ? &table[index] : NULL;
}

void mappings_set_floor(uint64_t address)
{
	floor_address = address;
}

static uint64_t lowest_place_above_floor(uint64_t size_bytes)
{
	uint64_t place = floor_address;
	for (size_t i = count; i-- > 0;) {
		if (table[i].end <= place)
			continue;
		if (table[i].start >= place && table[i].start - place >= size_bytes)
			break;
		place = table[i].end;
	}
	return place <= LAYOUT_MAPPINGS_TOP && LAYOUT_MAPPINGS_TOP - place >= size_bytes ? place
											 : 0;
}

static uint64_t highest_place_below_loader(uint64_t size_bytes)
{
	uint64_t top = LAYOUT_LOADER;
	for (size_t i = first_below(top); i < count; i++) {
		if (table[i].end <= top && top - table[i].end >= size_bytes)
			return top - size_bytes;
		top = table[i].start;
	}
	return top >= size_bytes ? top - size_bytes : 0;
}

uint64_t mappings_free_place(uint64_t size_bytes)
{
	uint64_t place = lowest_place_above_floor(size_bytes);
	return place ? place : highest_place_below_loader(size_bytes);
}

bool code_region_find(uint64_t address, struct code_region *out)
{
	const struct mapping *mapping = mappings_find(address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return false;
	*out = (struct code_region){
		.start = mapping->start,
		.end = mapping->end,
		.path = mapping->path,
		.file_offset = mapping->path ? mapping->file_offset : 0,
		.may_change = mapping->shared || (mapping->protection & PROT_WRITE),
	};
	return true;
}
