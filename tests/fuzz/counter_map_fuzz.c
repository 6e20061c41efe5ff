/// The description of an image's counters, and the profile that is worked out from it. The input
/// is a list of changes to a valid description: a position, and a byte to put there.
#include <assert.h>

#include "accel/rewriting/edge_profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void append_list(struct buffer *out, uint32_t length, const void *items, size_t size)
{
	buffer_u32(out, length);
	buffer_append(out, items, size);
}

/// One function: a diamond with a loop around it, which calls itself.
static void write_note(struct buffer *note)
{
	static const struct bolt_place indirect_calls[] = {{0, 9}};
	static const struct bolt_target targets[] = {{{0, 0}, 0x2000}};
	static const struct bolt_leaf leaves[] = {{2, 0}, {3, 1}};
	static const struct bolt_edge edges[] = {
		{{0, 1}, 0, {0, 2}, 1, NO_COUNTER}, {{0, 1}, 0, {0, 4}, 2, NO_COUNTER},
		{{0, 3}, 1, {0, 6}, 3, NO_COUNTER}, {{0, 5}, 2, {0, 6}, 3, 2},
		{{0, 7}, 3, {0, 0}, 0, 3},
	};
	static const struct bolt_call calls[] = {{{0, 2}, 1, {0, 0}, NO_COUNTER, 0x2000}};
	static const struct bolt_entry entries[] = {{0, 0x2000}};

	AUTO(buffer_release) struct buffer function = {0};
	append_list(&function, ARRAY_LENGTH(leaves), leaves, sizeof(leaves));
	append_list(&function, ARRAY_LENGTH(edges), edges, sizeof(edges));
	append_list(&function, ARRAY_LENGTH(calls), calls, sizeof(calls));
	append_list(&function, ARRAY_LENGTH(entries), entries, sizeof(entries));
	AUTO(buffer_release) struct buffer tables = {0};
	append_list(&tables, sizeof(indirect_calls), indirect_calls, sizeof(indirect_calls));
	append_list(&tables, sizeof(targets), targets, sizeof(targets));
	append_list(&tables, function.size, function.bytes, function.size);
	buffer_string(&tables, "walk");

	buffer_u32(note, 0);
	buffer_u32(note, tables.size);
	buffer_u32(note, 0);
	buffer_append(note, tables.bytes, tables.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer note = {0};
	write_note(&note);
	AUTO(code_image_release) struct code_image image = {0};
	VEC_PUSH(&image.entries, (struct image_entry){0x1000, 0x2000, true, true, false});
	AUTO(buffer_release) struct buffer stored = {0};
	counter_map_encode(&(struct counter_places){0}, "program", &image,
			   cursor_over(note.bytes, note.size), &stored);
	for (size_t i = 0; i + 2 < size; i += 3)
		stored.bytes[(bytes[i] | bytes[i + 1] << 8) % stored.size] = bytes[i + 2];
	if (size % 3 == 2)
		stored.size = bytes[size - 1] * stored.size / UINT8_MAX;

	AUTO(counter_map_release) struct counter_map map = {0};
	AUTO(error_release)
	struct error *err = counter_map_decode(cursor_over(stored.bytes, stored.size), &map);
	assert(!err || size > 0);
	if (err)
		return 0;

	AUTO(memory_release)
	uint64_t *counters = memory_new(map.tables.counter_count + 1, sizeof(*counters));
	for (size_t i = 0; i < map.tables.counter_count; i++)
		counters[i] = 1 + (size ? bytes[i % size] : 0);
	AUTO(vec_release) call_slot_list calls = {0};
	VEC_PUSH(&calls, (struct call_slot){0x1000, 1, 5});
	VEC_PUSH(&calls, (struct call_slot){-1, (uint32_t)size, 5});
	AUTO(buffer_release) struct buffer profile = {0};
	struct branch_summary summary;
	edge_profile_format(&map, counters, &calls, &profile, &summary);
	assert(summary.active_function_count <= summary.function_count);
	assert(summary.matched_share >= 0 && summary.matched_share <= 1);
	// BOLT stops at the first line that is no record.
	for (const char *line = buffer_text(&profile); *line; line = strchr(line, '\n') + 1)
		assert((line[0] == '0' || line[0] == '1') && line[1] == ' ');
	return 0;
}
