#include "accel/rewriting/image_frames.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/index_map.h"
#include "base/sorted.h"
#include "symbols/unwinding/cfi_section.h"

enum {
	ENCODING_FORMAT = 0x0f,
	ENCODING_BASE = 0x70,
	NEAR_POINTER = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	/// A record starts with its length, and then its id.
	FIELD_BYTES = sizeof(uint32_t),
};

/// A pointer within a record, which has to change if it is relative and the record moves.
struct pointer_field {
	/// 0 if there is none.
	size_t offset;
	size_t size_bytes;
	uint8_t encoding;
};

/// A common information entry (LSB 5.0, section 10.6.1.1).
struct common_entry {
	struct cursor record;
	struct pointer_field personality;
	uint8_t address_encoding;
	uint8_t handler_table_encoding;
	bool is_copied;
	size_t new_offset;
};

struct index_row {
	uint64_t code_elf_vaddr;
	uint64_t entry_elf_vaddr;
};

struct frame_copier {
	struct cfi_section old;
	uint64_t from_elf_vaddr;
	struct draft_section *section;
	VEC(struct common_entry) commons;
	struct index_map common_by_offset;
	VEC(struct index_row) rows;
};

static bool read_pointer(const struct frame_copier *copier, struct cursor *in, uint8_t encoding,
			 struct pointer_field *field, uint64_t *value)
{
	*field = (struct pointer_field){.offset = cursor_offset(in), .encoding = encoding};
	if (!cfi_section_read_address(&copier->old, in, encoding & ~DW_EH_PE_indirect, value))
		return false;
	field->size_bytes = cursor_offset(in) - field->offset;
	uint8_t format = encoding & ENCODING_FORMAT;
	return (encoding & ENCODING_BASE) != DW_EH_PE_pcrel || format == DW_EH_PE_sdata4 ||
	       format == DW_EH_PE_sdata8;
}

/// Appends a record, and returns where it starts.
static size_t copy_record(struct frame_copier *copier, struct cursor record,
			  const struct pointer_field *fields, size_t field_count)
{
	struct buffer *out = &copier->section->contents;
	size_t start = out->size;
	uint64_t shift = copier->old.elf_vaddr +
			 (uint64_t)(record.bytes - copier->old.contents.bytes) -
			 (copier->section->elf_vaddr + start);
	buffer_append(out, record.bytes, record.size);
	for (const struct pointer_field *field = fields; field < fields + field_count; field++) {
		if (!field->offset || (field->encoding & ENCODING_BASE) != DW_EH_PE_pcrel)
			continue;
		uint64_t value = 0;
		memcpy(&value, out->bytes + start + field->offset, field->size_bytes);
		// 0 is no pointer, in any encoding.
		value += value ? shift : 0;
		memcpy(out->bytes + start + field->offset, &value, field->size_bytes);
	}
	return start;
}

static bool read_common(struct frame_copier *copier, struct cursor in, struct common_entry *common)
{
	*common = (struct common_entry){.record = in, .handler_table_encoding = DW_EH_PE_omit};
	uint8_t byte;
	const char *letters;
	uint64_t unused;
	if (!cursor_u8(&in, &byte) || !cursor_string(&in, &letters))
		return false;
	if (*letters != 'z')
		return !*letters;
	// The two alignments, the return address's column, and the length of what follows.
	for (int i = 0; i < 4; i++)
		if (!cursor_varint(&in, &unused))
			return false;
	bool ok = true;
	for (letters++; ok && *letters; letters++) {
		if (*letters == 'R')
			ok = cursor_u8(&in, &common->address_encoding);
		else if (*letters == 'L')
			ok = cursor_u8(&in, &common->handler_table_encoding);
		else if (*letters == 'P')
			ok = cursor_u8(&in, &byte) &&
			     read_pointer(copier, &in, byte, &common->personality, &unused);
		else
			ok = *letters == 'S';
	}
	return ok;
}

static bool copy_description(struct frame_copier *copier, struct cursor in,
			     struct common_entry *common)
{
	struct pointer_field fields[2] = {0};
	struct pointer_field size_field;
	uint64_t start;
	uint64_t size;
	uint64_t unused;
	if (!read_pointer(copier, &in, common->address_encoding, &fields[0], &start) ||
	    !read_pointer(copier, &in, common->address_encoding & ENCODING_FORMAT, &size_field,
			  &size))
		return false;
	if (start < copier->from_elf_vaddr || size == 0)
		return true;
	if (common->handler_table_encoding != DW_EH_PE_omit &&
	    (!cursor_varint(&in, &unused) ||
	     !read_pointer(copier, &in, common->handler_table_encoding, &fields[1], &unused)))
		return false;

	if (!common->is_copied)
		common->new_offset = copy_record(copier, common->record, &common->personality, 1);
	common->is_copied = true;
	size_t offset = copy_record(copier, in, fields, ARRAY_LENGTH(fields));
	uint32_t id = (uint32_t)(offset + FIELD_BYTES - common->new_offset);
	memcpy(copier->section->contents.bytes + offset + FIELD_BYTES, &id, sizeof(id));
	VEC_PUSH(&copier->rows, (struct index_row){start, copier->section->elf_vaddr + offset});
	return true;
}

static bool copy_records(struct frame_copier *copier)
{
	struct cursor in = copier->old.contents;
	for (uint32_t length; cursor_u32(&in, &length);) {
		// BOLT joins two sections, and the first may have its terminator.
		if (length == 0)
			continue;
		size_t offset = in.offset -= FIELD_BYTES;
		struct cursor record;
		uint32_t id;
		if (!cursor_slice(&in, (uint64_t)FIELD_BYTES + length, &record) ||
		    !cursor_seek(&record, FIELD_BYTES) || !cursor_u32(&record, &id))
			return false;
		if (id == 0) {
			struct common_entry common;
			if (!read_common(copier, record, &common))
				return false;
			index_map_put(&copier->common_by_offset, offset, copier->commons.count);
			VEC_PUSH(&copier->commons, common);
			continue;
		}
		uint32_t index =
			index_map_get(&copier->common_by_offset, offset + FIELD_BYTES - id);
		if (index >= copier->commons.count ||
		    !copy_description(copier, record, &copier->commons.items[index]))
			return false;
	}
	return true;
}

static void describe_extra(struct frame_copier *copier, struct extra_code code)
{
	enum {
		RSP = 7,
		RETURN_COLUMN = 16,
		/// As a signed LEB128 number.
		MINUS_EIGHT = 0x78,
		/// The id, the start, the size, and the length of the augmentation data.
		FIXED_BYTES = 3 * FIELD_BYTES + 1,
	};
	static const uint8_t common[] = {
		0,
		0,
		0,
		0,
		1,
		'z',
		'R',
		0,
		1,
		MINUS_EIGHT,
		RETURN_COLUMN,
		1,
		NEAR_POINTER,
		DW_CFA_def_cfa,
		RSP,
		sizeof(uint64_t),
		DW_CFA_offset | RETURN_COLUMN,
		1,
		DW_CFA_nop,
		DW_CFA_nop,
	};
	struct buffer *out = &copier->section->contents;
	size_t common_offset = out->size;
	buffer_u32(out, sizeof(common));
	buffer_append(out, common, sizeof(common));

	uint64_t base = copier->section->elf_vaddr;
	VEC_PUSH(&copier->rows, (struct index_row){code.elf_vaddr, base + out->size});
	size_t length = roundup(FIXED_BYTES + code.rules.size, FIELD_BYTES);
	buffer_u32(out, (uint32_t)length);
	buffer_u32(out, (uint32_t)(out->size - common_offset));
	buffer_u32(out, (uint32_t)(code.elf_vaddr - (base + out->size)));
	buffer_u32(out, code.size_bytes);
	buffer_u8(out, 0);
	buffer_append(out, code.rules.bytes, code.rules.size);
	for (size_t size = FIXED_BYTES + code.rules.size; size < length; size++)
		buffer_u8(out, DW_CFA_nop);
}

static void add_index(struct frame_copier *copier, struct image_draft *draft)
{
	uint64_t frames_elf_vaddr = copier->section->elf_vaddr;
	struct draft_section *index = image_draft_add(draft, ".eh_frame_hdr", PROT_READ);
	struct buffer *out = &index->contents;
	static const uint8_t header[] = {1, NEAR_POINTER, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4};
	buffer_append(out, header, sizeof(header));
	buffer_u32(out, (uint32_t)(frames_elf_vaddr - (index->elf_vaddr + out->size)));
	buffer_u32(out, (uint32_t)copier->rows.count);
	VEC_SORT_BY(&copier->rows, code_elf_vaddr);
	VEC_FOREACH(row, &copier->rows) {
		buffer_u32(out, (uint32_t)(row->code_elf_vaddr - index->elf_vaddr));
		buffer_u32(out, (uint32_t)(row->entry_elf_vaddr - index->elf_vaddr));
	}
}

struct error *image_frames_add(struct image_draft *draft, const struct elf_layout *rewritten,
			       uint64_t from_elf_vaddr, struct extra_code extra)
{
	struct frame_copier copier = {
		.from_elf_vaddr = from_elf_vaddr,
		.section = image_draft_add(draft, ".eh_frame", PROT_READ),
	};
	const struct layout_section *old = elf_layout_find_section(rewritten, ".eh_frame");
	if (old)
		copier.old = (struct cfi_section){.contents = old->contents,
						  .elf_vaddr = old->header.sh_addr};
	bool ok = copy_records(&copier);
	if (extra.size_bytes > 0)
		describe_extra(&copier, extra);
	buffer_u32(&copier.section->contents, 0);
	add_index(&copier, draft);

	vec_release(&copier.commons);
	index_map_release(&copier.common_by_offset);
	vec_release(&copier.rows);
	return ok ? NULL : error_new("the unwinding tables that BOLT wrote cannot be read");
}
