#include "symbols/go_table.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum {
	POINTER_BYTES = 8,
	/// Indices of words in moduledata, whose first word points at the table.
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
};

struct table_header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_alignment;
	uint8_t pointer_bytes;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text_vaddr;
	uint64_t names_offset;
	uint64_t units_offset;
	uint64_t files_offset;
	uint64_t values_offset;
	uint64_t functions_offset;
};

/// The functions' part starts with these, in order of address, and one more for the end.
struct index_item {
	uint32_t text_offset;
	uint32_t record_offset;
};

/// Go 1.20 put the starting line between the head and the tail.
struct record_head {
	uint32_t text_offset;
	uint32_t name_offset;
	uint32_t argument_bytes;
	uint32_t defer_return;
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t value_table_count;
	uint32_t unit;
};

struct record_tail {
	uint8_t function_id;
	uint8_t flags;
	uint8_t padding;
	uint8_t data_count;
};

/// Reads a pointer, which in a position-independent file may be only in its relocation.
static bool read_pointer(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *out)
{
	struct cursor in;
	if (!elf_file_loaded_bytes(file, elf_vaddr, &in) || !cursor_u64(&in, out))
		return false;
	uint64_t relocations_vaddr;
	uint64_t size;
	struct cursor relocations;
	if (*out != 0 || !elf_file_dynamic_value(file, DT_RELA, &relocations_vaddr) ||
	    !elf_file_dynamic_value(file, DT_RELASZ, &size) ||
	    !elf_file_loaded_bytes(file, relocations_vaddr, &in) ||
	    !cursor_slice(&in, size, &relocations))
		return true;
	for (Elf64_Rela item; cursor_copy(&relocations, sizeof(item), &item);)
		if (item.r_offset == elf_vaddr && ELF64_R_TYPE(item.r_info) == R_X86_64_RELATIVE)
			*out = (uint64_t)item.r_addend;
	return true;
}

static bool is_module_data(const struct go_table *table, uint64_t elf_vaddr)
{
	struct cursor in;
	struct table_header header;
	uint64_t names_vaddr;
	return elf_file_loaded_bytes(table->file, table->elf_vaddr, &in) &&
	       cursor_copy(&in, sizeof(header), &header) &&
	       read_pointer(table->file, elf_vaddr + (uint64_t)MODULE_NAMES * POINTER_BYTES,
			    &names_vaddr) &&
	       names_vaddr == table->elf_vaddr + header.names_offset;
}

static bool find_module_data(const struct go_table *table, uint64_t *out)
{
	static const char *const sections[] = {".go.module", ".noptrdata"};
	GElf_Shdr header;
	struct cursor in;
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		if (!elf_file_find_section(table->file, sections[i], &header) ||
		    !elf_file_section(table->file, sections[i], &in))
			continue;
		for (uint64_t word; cursor_u64(&in, &word);) {
			*out = header.sh_addr + cursor_offset(&in) - POINTER_BYTES;
			if (word == table->elf_vaddr && is_module_data(table, *out))
				return true;
		}
	}
	if (!elf_file_section(table->file, ".rela.dyn", &in))
		return false;
	for (Elf64_Rela item; cursor_copy(&in, sizeof(item), &item);) {
		*out = item.r_offset;
		if ((uint64_t)item.r_addend == table->elf_vaddr && is_module_data(table, *out))
			return true;
	}
	return false;
}

bool go_table_module_word(const struct go_table *table, size_t index, uint64_t *out)
{
	uint64_t module_vaddr;
	return find_module_data(table, &module_vaddr) &&
	       read_pointer(table->file, module_vaddr + index * POINTER_BYTES, out);
}

static bool take_part(struct cursor whole, uint64_t offset, struct cursor *out)
{
	return offset >= sizeof(struct table_header) && cursor_seek(&whole, offset) &&
	       cursor_slice(&whole, cursor_left(&whole), out);
}

/// Reads a table that starts at the cursor's position.
static bool read_table(struct cursor in, struct go_table *table)
{
	struct cursor whole;
	struct table_header header;
	if (!cursor_slice(&in, cursor_left(&in), &whole) ||
	    !cursor_copy(&whole, sizeof(header), &header) ||
	    (header.magic != MAGIC_GO_1_18 && header.magic != MAGIC_GO_1_20) || header.zero != 0 ||
	    header.instruction_alignment != 1 || header.pointer_bytes != POINTER_BYTES ||
	    !take_part(whole, header.names_offset, &table->names) ||
	    !take_part(whole, header.units_offset, &table->units) ||
	    !take_part(whole, header.files_offset, &table->files) ||
	    !take_part(whole, header.values_offset, &table->values) ||
	    !take_part(whole, header.functions_offset, &table->functions) ||
	    header.function_count >= table->functions.size / sizeof(struct index_item))
		return false;
	table->has_start_lines = header.magic == MAGIC_GO_1_20;
	table->function_count = header.function_count;
	table->text_vaddr = header.text_vaddr;
	// The header has no address where it is left to a relocation, nor in the newest layout.
	return table->text_vaddr != 0 ||
	       go_table_module_word(table, MODULE_TEXT, &table->text_vaddr);
}

static bool search_section(const char *name, struct go_table *table)
{
	GElf_Shdr header;
	struct cursor in;
	if (!elf_file_find_section(table->file, name, &header) ||
	    !elf_file_section(table->file, name, &in))
		return false;
	do {
		table->elf_vaddr = header.sh_addr + cursor_offset(&in);
		if (read_table(in, table))
			return true;
	} while (cursor_seek(&in, cursor_offset(&in) + POINTER_BYTES));
	return false;
}

bool file_has_go_code(const struct elf_file *file)
{
	struct cursor ignored;
	return elf_file_section(file, ".go.buildinfo", &ignored) ||
	       elf_file_section(file, ".note.go.buildid", &ignored) ||
	       elf_file_section(file, ".gopclntab", &ignored);
}

bool go_table_open(const struct elf_file *file, struct go_table *out)
{
	*out = (struct go_table){.file = file};
	if (search_section(".gopclntab", out) || search_section(".data.rel.ro.gopclntab", out))
		return true;
	// The system's linker merges the latter section into its neighbours.
	struct cursor ignored;
	return elf_file_section(file, ".go.buildinfo", &ignored) &&
	       search_section(".data.rel.ro", out);
}

static struct index_item item_at(const struct go_table *table, uint64_t position)
{
	struct index_item item;
	memcpy(&item, table->functions.bytes + position * sizeof(item), sizeof(item));
	return item;
}

bool go_table_function(const struct go_table *table, uint64_t position, struct go_function *out)
{
	struct index_item item = item_at(table, position);
	*out = (struct go_function){
		.start = table->text_vaddr + item.text_offset,
		.end = table->text_vaddr + item_at(table, position + 1).text_offset,
	};
	struct cursor in = table->functions;
	struct cursor names = table->names;
	struct record_head head;
	struct record_tail tail;
	if (!cursor_seek(&in, item.record_offset) || !cursor_copy(&in, sizeof(head), &head) ||
	    (table->has_start_lines && !cursor_u32(&in, &out->start_line)) ||
	    !cursor_copy(&in, sizeof(tail), &tail) ||
	    !cursor_slice(&in, head.value_table_count * sizeof(uint32_t), &out->value_tables) ||
	    !cursor_slice(&in, tail.data_count * sizeof(uint32_t), &out->data_offsets) ||
	    !cursor_seek(&names, head.name_offset) || !cursor_string(&names, &out->name))
		return false;
	out->frame_sizes = head.frame_sizes;
	out->files = head.files;
	out->lines = head.lines;
	out->unit = head.unit;
	out->flags = tail.flags;
	return true;
}

bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *out)
{
	uint64_t text_offset = elf_vaddr - table->text_vaddr;
	uint64_t low = 0;
	uint64_t high = table->function_count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (item_at(table, middle).text_offset <= text_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && go_table_function(table, low - 1, out) && elf_vaddr < out->end;
}

struct go_value_walk go_value_walk_begin(const struct go_table *table,
					 const struct go_function *function, uint32_t value_table)
{
	struct go_value_walk walk = {table->values, function->start, function->start, -1};
	if (value_table == 0 || !cursor_seek(&walk.in, value_table))
		walk.in = (struct cursor){0};
	return walk;
}

/// A table has pairs of a zigzag-coded change and the length that it lasts for. No change ends it.
bool go_value_walk_next(struct go_value_walk *walk)
{
	uint64_t change;
	uint64_t length;
	if (!cursor_varint(&walk->in, &change) || !cursor_varint(&walk->in, &length) ||
	    (change == 0 && walk->end != walk->function_start))
		return false;
	walk->value =
		(int32_t)((uint64_t)walk->value + (change & 1 ? ~(change >> 1) : change >> 1));
	walk->end += length;
	return true;
}

bool go_table_value(const struct go_table *table, const struct go_function *function,
		    uint32_t value_table, uint64_t elf_vaddr, int32_t *out)
{
	struct go_value_walk walk = go_value_walk_begin(table, function, value_table);
	while (go_value_walk_next(&walk))
		if (elf_vaddr < walk.end) {
			*out = walk.value;
			return true;
		}
	return false;
}
