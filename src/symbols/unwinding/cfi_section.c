#include "symbols/unwinding/cfi_section.h"

#include <dwarf.h>

#include "symbols/dwarf_image.h"
#include "symbols/unwinding/frame_rules.h"

enum {
	/// The parts of a DW_EH_PE encoding.
	ENCODING_FORMAT = 0x0f,
	ENCODING_BASE = 0xf0,
	SEARCH_TABLE_VERSION = 1,
	/// The only kind of search table that linkers write.
	SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
};

struct search_item {
	int32_t start;
	int32_t entry;
};

/// What common entries and description entries start with.
struct record {
	/// Positioned after the id.
	struct cursor body;
	bool is_common;
	/// For a description entry, where its common entry is.
	uint64_t common_offset;
	size_t next_offset;
};

static bool read_number(struct cursor *in, uint8_t encoding, uint64_t *out)
{
	bool is_signed = encoding & DW_EH_PE_signed;
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_udata2:
	case DW_EH_PE_sdata2:
		return cursor_integer(in, sizeof(uint16_t), is_signed, out);
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return cursor_integer(in, sizeof(uint32_t), is_signed, out);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in, out);
	case DW_EH_PE_uleb128:
		return cursor_varint(in, out);
	case DW_EH_PE_sleb128:
		return cursor_signed_varint(in, (int64_t *)out);
	default:
		return false;
	}
}

static bool read_address_at(struct cursor *in, uint8_t encoding, uint64_t own_vaddr, uint64_t *out)
{
	if (!read_number(in, encoding, out))
		return false;
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel) {
		*out += own_vaddr;
		return true;
	}
	return (encoding & ENCODING_BASE) == DW_EH_PE_absptr;
}

bool cfi_section_read_address(const struct cfi_section *section, struct cursor *in,
			      uint8_t encoding, uint64_t *out)
{
	uint64_t offset = (uint64_t)(in->bytes - section->contents.bytes) + cursor_offset(in);
	return read_address_at(in, encoding, section->elf_vaddr + offset, out);
}

static bool read_record(const struct cfi_section *section, uint64_t offset, struct record *out)
{
	struct cursor in = section->contents;
	uint64_t length;
	if (!cursor_seek(&in, offset) || !cursor_integer(&in, sizeof(uint32_t), false, &length))
		return false;
	bool is_64_bit = length == UINT32_MAX;
	if (is_64_bit && !cursor_u64(&in, &length))
		return false;

	size_t id_offset = cursor_offset(&in);
	size_t id_bytes = is_64_bit && section->is_debug_frame ? 8 : 4;
	uint64_t id;
	if (!cursor_slice(&in, length, &out->body) ||
	    !cursor_integer(&out->body, id_bytes, true, &id))
		return false;
	out->is_common = id == (section->is_debug_frame ? UINT64_MAX : 0);
	out->common_offset = section->is_debug_frame ? id : id_offset - id;
	out->next_offset = cursor_offset(&in);
	return true;
}

static bool read_augmentation(struct cursor *in, const char *letters, struct cfi_entry *entry)
{
	uint64_t size;
	struct cursor data;
	if (!cursor_varint(in, &size) || !cursor_slice(in, size, &data))
		return false;
	for (; *letters; letters++) {
		uint8_t encoding;
		uint64_t personality;
		switch (*letters) {
		case 'R':
			if (!cursor_u8(&data, &entry->address_encoding))
				return false;
			break;
		case 'L':
			if (!cursor_u8(&data, &encoding))
				return false;
			break;
		case 'P':
			entry->has_handlers = true;
			if (!cursor_u8(&data, &encoding) ||
			    !read_number(&data, encoding, &personality))
				return false;
			break;
		case 'S':
			entry->is_signal_frame = true;
			break;
		default:
			return false;
		}
	}
	return true;
}

static bool read_common(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry)
{
	struct record record;
	if (!read_record(section, offset, &record) || !record.is_common)
		return false;
	struct cursor *in = &record.body;
	uint8_t version;
	const char *augmentation;
	if (!cursor_u8(in, &version) || !cursor_string(in, &augmentation))
		return false;
	uint8_t address_bytes = sizeof(uint64_t);
	uint8_t segment_bytes = 0;
	if (version >= 4 && (!cursor_u8(in, &address_bytes) || !cursor_u8(in, &segment_bytes)))
		return false;
	// Version 1 has a byte for the column, which for this value reads the same.
	uint64_t return_column;
	if (address_bytes != sizeof(uint64_t) || segment_bytes != 0 ||
	    !cursor_varint(in, &entry->code_alignment) ||
	    !cursor_signed_varint(in, &entry->data_alignment) ||
	    !cursor_varint(in, &return_column) || return_column != UNWIND_RIP)
		return false;

	entry->has_augmentation_data = augmentation[0] == 'z';
	if (entry->has_augmentation_data) {
		if (!read_augmentation(in, augmentation + 1, entry))
			return false;
	} else if (strcmp(augmentation, "S") == 0) {
		entry->is_signal_frame = true;
	} else if (augmentation[0]) {
		return false;
	}
	entry->initial_instructions = *in;
	return true;
}

static bool read_entry(const struct cfi_section *section, struct record record,
		       struct cfi_entry *entry)
{
	*entry = (struct cfi_entry){.address_encoding = DW_EH_PE_absptr};
	struct cursor *in = &record.body;
	uint64_t size;
	if (record.is_common || !read_common(section, record.common_offset, entry) ||
	    !cfi_section_read_address(section, in, entry->address_encoding, &entry->start) ||
	    !read_number(in, entry->address_encoding, &size))
		return false;
	entry->end = entry->start + size;

	struct cursor skipped;
	if (entry->has_augmentation_data &&
	    (!cursor_varint(in, &size) || !cursor_slice(in, size, &skipped)))
		return false;
	entry->instructions = *in;
	return true;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct cfi_index_item *)left)->start,
		       ((const struct cfi_index_item *)right)->start);
}

static void build_index(struct cfi_section *section)
{
	struct record record;
	for (size_t offset = 0; read_record(section, offset, &record);
	     offset = record.next_offset) {
		// Linkers leave the entries of discarded functions at address 0.
		struct cfi_entry entry;
		if (read_entry(section, record, &entry) && entry.start != 0 &&
		    entry.start < entry.end)
			VEC_PUSH(&section->index, (struct cfi_index_item){entry.start, offset});
	}
	VEC_SORT(&section->index, compare_starts);
	section->is_indexed = true;
}

static struct cfi_index_item item_at(const struct cfi_section *section, size_t position)
{
	if (section->is_indexed)
		return section->index.items[position];
	struct search_item item;
	memcpy(&item, section->search_table.bytes + position * sizeof(item), sizeof(item));
	return (struct cfi_index_item){
		.start = section->search_base + (uint64_t)item.start,
		.offset = section->search_base + (uint64_t)item.entry - section->elf_vaddr,
	};
}

bool cfi_section_find(struct cfi_section *section, uint64_t elf_vaddr, struct cfi_entry *out)
{
	if (section->search_table.size == 0 && !section->is_indexed)
		build_index(section);
	size_t low = 0;
	size_t high = section->is_indexed ? section->index.count
					  : section->search_table.size / sizeof(struct search_item);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (item_at(section, middle).start <= elf_vaddr)
			low = middle + 1;
		else
			high = middle;
	}

	// The entry of an empty function may hide the one that starts at the same address.
	for (; low > 0; low--) {
		struct record record;
		if (!read_record(section, item_at(section, low - 1).offset, &record) ||
		    !read_entry(section, record, out))
			return false;
		if (out->start != out->end)
			return out->start <= elf_vaddr && elf_vaddr < out->end;
	}
	return false;
}

/// Follows .eh_frame_hdr, which a file without section headers still has.
static void read_search_header(const struct elf_file *file, struct cfi_section *section)
{
	GElf_Phdr segment;
	struct cursor in;
	struct {
		uint8_t version;
		uint8_t section_encoding;
		uint8_t count_encoding;
		uint8_t table_encoding;
	} header;
	if (!elf_file_segment(file, PT_GNU_EH_FRAME, &segment) ||
	    !elf_file_loaded_bytes(file, segment.p_vaddr, &in) ||
	    !cursor_copy(&in, sizeof(header), &header) || header.version != SEARCH_TABLE_VERSION ||
	    !read_address_at(&in, header.section_encoding, segment.p_vaddr + sizeof(header),
			     &section->elf_vaddr) ||
	    !elf_file_loaded_bytes(file, section->elf_vaddr, &section->contents))
		return;

	uint64_t count;
	if (header.table_encoding == SEARCH_TABLE_ENCODING &&
	    read_number(&in, header.count_encoding, &count) && count <= UINT32_MAX &&
	    cursor_slice(&in, count * sizeof(struct search_item), &section->search_table))
		section->search_base = segment.p_vaddr;
}

struct cfi_section cfi_section_eh_frame(const struct elf_file *file)
{
	struct cfi_section section = {0};
	read_search_header(file, &section);
	GElf_Shdr header;
	if (section.search_table.size == 0 && elf_file_find_section(file, ".eh_frame", &header) &&
	    elf_file_section(file, ".eh_frame", &section.contents))
		section.elf_vaddr = header.sh_addr;
	return section;
}

struct cfi_section cfi_section_debug_frame(const struct elf_file *file)
{
	// libelf would write to the section's header, which a shared handle has in read-only
	// memory.
	struct cfi_section section = {.is_debug_frame = true};
	dwarf_section_read(file, ".debug_frame", &section.unpacked, &section.contents);
	return section;
}

void cfi_section_release(struct cfi_section *section)
{
	vec_release(&section->index);
	buffer_release(&section->unpacked);
}
