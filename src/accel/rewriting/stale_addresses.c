#include "accel/rewriting/stale_addresses.h"

#include "base/index_map.h"
#include "base/sorted.h"
#include "base/text.h"

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_JMP = 0xe9,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_JCC = 0x80,
	OPCODE_FAMILY_MASK = 0xf0,
	BITMAP_WORDS = 63,
};

struct search {
	const struct code_audit *audit;
	const struct elf_layout *rewritten;
	/// The addresses at which BOLT's output has a symbol of code.
	struct index_map symbols;
	stale_address_list *found;
};

static bool has_moved(const struct search *search, const struct audited_function *function)
{
	return index_map_get(&search->symbols, function->elf_vaddr) == NO_INDEX;
}

static void consider(struct search *search, const uint8_t *field, size_t size_bytes, uint64_t value,
		     uint64_t target)
{
	const struct audited_function *function = code_audit_entry_at(search->audit, target);
	if (function && !function->is_fragment && has_moved(search, function))
		VEC_PUSH(search->found,
			 (struct stale_address){(uint64_t)(field - search->rewritten->bytes.bytes),
						size_bytes, value, target});
}

static void check_pointer(struct search *search, uint64_t elf_vaddr)
{
	struct cursor place;
	uint64_t target;
	if (elf_file_loaded_bytes(search->rewritten->file, elf_vaddr, &place) &&
	    cursor_u64(&place, &target))
		consider(search, place.bytes, sizeof(target), target, target);
}

/// An even entry is an address. An odd one has a bit for each of the next words.
static void check_packed_table(struct search *search, struct cursor in)
{
	uint64_t next = 0;
	for (uint64_t entry; cursor_u64(&in, &entry);) {
		if (entry % 2 == 0) {
			check_pointer(search, entry);
			next = entry + sizeof(uint64_t);
			continue;
		}
		for (int bit = 1; bit <= BITMAP_WORDS; bit++, next += sizeof(uint64_t))
			if (entry >> bit & 1)
				check_pointer(search, next);
	}
}

/// A call of the old copy does no harm, as that is whole or leads to the new one.
static bool is_branch(const uint8_t opcode[2])
{
	return opcode[1] == OPCODE_CALL || opcode[1] == OPCODE_JMP ||
	       (opcode[0] == OPCODE_ESCAPE && (opcode[1] & OPCODE_FAMILY_MASK) == OPCODE_JCC);
}

static void check_operand(struct search *search, const GElf_Rela *relocation)
{
	uint64_t place = relocation->r_offset;
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	size_t size_bytes = type == R_X86_64_64 ? sizeof(uint64_t) : sizeof(uint32_t);
	bool is_absolute = type == R_X86_64_64 || type == R_X86_64_32 || type == R_X86_64_32S;
	// The linker may have turned a load from the GOT into a distance.
	bool is_distance = type == R_X86_64_PC32 || type == R_X86_64_PLT32 ||
			   type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX ||
			   type == R_X86_64_REX_GOTPCRELX;
	const struct audited_function *holder = code_audit_function_at(search->audit, place);
	struct cursor code;
	uint8_t opcode[2];
	uint64_t value;
	if (!(is_absolute || is_distance) || !holder || has_moved(search, holder) ||
	    !elf_file_code(search->rewritten->file, place - sizeof(opcode), &code) ||
	    !cursor_copy(&code, sizeof(opcode), opcode) || (is_distance && is_branch(opcode)) ||
	    !cursor_integer(&code, size_bytes, true, &value))
		return;
	consider(search, code.bytes + sizeof(opcode), size_bytes, value,
		 is_absolute ? value : place + size_bytes + value);
}

void stale_addresses_find(const struct elf_layout *original, const struct code_audit *audit,
			  const struct elf_layout *rewritten, stale_address_list *out)
{
	struct search search = {.audit = audit, .rewritten = rewritten, .found = out};
	VEC_FOREACH(symbol, &rewritten->symbols)
		if (elf_layout_is_code_symbol(rewritten, symbol) &&
		    !text_ends_with(symbol->name, BOLT_OLD_COPY_SUFFIX))
			index_map_put(&search.symbols, symbol->entry.st_value, 0);

	VEC_FOREACH(table, &original->sections) {
		const struct layout_section *subject =
			elf_layout_section(original, table->header.sh_info);
		struct cursor in = table->contents;
		if (table->header.sh_type == SHT_RELR)
			check_packed_table(&search, in);
		if (table->header.sh_type != SHT_RELA || !subject ||
		    !layout_section_is_code(subject))
			continue;
		for (GElf_Rela relocation; cursor_copy(&in, sizeof(relocation), &relocation);)
			check_operand(&search, &relocation);
	}
	index_map_release(&search.symbols);
}

bool stale_addresses_update(const stale_address_list *list, const struct code_image *image,
			    file_edit_list *out)
{
	VEC_FOREACH(stale, list) {
		size_t count =
			VEC_COUNT_UP_TO(&image->entries, old_elf_vaddr, stale->old_elf_vaddr);
		const struct image_entry *entry = count ? &image->entries.items[count - 1] : NULL;
		if (!entry || entry->old_elf_vaddr != stale->old_elf_vaddr)
			return false;
		VEC_PUSH(out, (struct file_edit){stale->file_offset,
						 stale->value + entry->new_elf_vaddr -
							 entry->old_elf_vaddr,
						 stale->size_bytes});
	}
	return true;
}
