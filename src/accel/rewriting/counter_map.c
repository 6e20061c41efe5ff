#include "accel/rewriting/counter_map.h"

#include "base/sorted.h"
#include "symbols/elf_file.h"

#define REMAKE_HINT "make it again with `hotseat accel instrument`"

enum {
	FORMAT_VERSION = 1,
	ENTRY_CAN_REDIRECT = 1,
	ENTRY_CAN_POINT_BACK = 2,
	MOST_CALL_SLOTS = 1 << 21,
};

void counter_map_encode(const struct counter_places *places, const char *origin_path,
			const struct code_image *image, struct cursor bolt_note, struct buffer *out)
{
	buffer_u32(out, FORMAT_VERSION);
	buffer_append(out, places, sizeof(*places));
	buffer_string(out, origin_path);
	buffer_varint(out, image->entries.count);
	VEC_FOREACH(entry, &image->entries) {
		buffer_varint(out, entry->old_elf_vaddr);
		buffer_varint(out, entry->new_elf_vaddr);
		buffer_u8(out, (entry->can_redirect ? ENTRY_CAN_REDIRECT : 0) |
				       (entry->can_point_back ? ENTRY_CAN_POINT_BACK : 0));
	}
	buffer_append(out, bolt_note.bytes, bolt_note.size);
}

static bool read_entries(struct cursor *in, struct counter_map *map)
{
	uint64_t count;
	if (!cursor_varint(in, &count))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		struct image_entry entry = {0};
		uint8_t flags;
		if (!cursor_varint(in, &entry.old_elf_vaddr) ||
		    !cursor_varint(in, &entry.new_elf_vaddr) || !cursor_u8(in, &flags) ||
		    (i > 0 && entry.old_elf_vaddr <= VEC_LAST(&map->entries).old_elf_vaddr))
			return false;
		entry.can_redirect = flags & ENTRY_CAN_REDIRECT;
		entry.can_point_back = flags & ENTRY_CAN_POINT_BACK;
		VEC_PUSH(&map->entries, entry);
	}
	return true;
}

struct error *counter_map_decode(struct cursor stored, struct counter_map *out)
{
	buffer_append(&out->bytes, stored.bytes, stored.size);
	struct cursor in = cursor_over(out->bytes.bytes, out->bytes.size);
	uint32_t version;
	if (cursor_u32(&in, &version) && version != FORMAT_VERSION)
		return error_hint(error_new("it was instrumented by another version of hotseat"),
				  REMAKE_HINT);
	struct cursor note;
	if (!cursor_copy(&in, sizeof(out->places), &out->places) ||
	    out->places.call_slot_count > MOST_CALL_SLOTS ||
	    !cursor_string(&in, &out->origin_path) || !read_entries(&in, out) ||
	    !cursor_slice(&in, cursor_left(&in), &note))
		return error_hint(error_new("the description of its counters is damaged"),
				  REMAKE_HINT);
	return bolt_tables_parse(note, &out->tables);
}

struct error *counter_map_load(const char *elf_path, struct counter_map *out)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open(elf_path, &file);
	if (err)
		return err;
	struct cursor stored;
	if (!elf_file_section(file, COUNTER_MAP_SECTION, &stored))
		return error_hint(error_new("%s is not instrumented", elf_path),
				  "`hotseat accel instrument BINARY` writes BINARY.inst");
	err = counter_map_decode(stored, out);
	return err ? error_wrap(err, "reading %s", elf_path) : NULL;
}

void counter_map_release(struct counter_map *map)
{
	bolt_tables_release(&map->tables);
	vec_release(&map->entries);
	buffer_release(&map->bytes);
}

const struct image_entry *counter_map_entry(const struct counter_map *map, uint64_t old_elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(&map->entries, old_elf_vaddr, old_elf_vaddr);
	const struct image_entry *entry = count ? &map->entries.items[count - 1] : NULL;
	return entry && entry->old_elf_vaddr == old_elf_vaddr ? entry : NULL;
}
