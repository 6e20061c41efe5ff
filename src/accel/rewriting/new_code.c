#include "accel/rewriting/new_code.h"

#include <sys/mman.h>

#include "base/string_table.h"
#include "base/text.h"
#include "symbols/names.h"

#define UNMATCHED "its new copy cannot be told from another's"

struct extractor {
	const struct code_pair *pair;
	struct image_draft *draft;
	/// For each function of the original, where its copy is, or 0.
	uint64_t *new_elf_vaddrs;
	/// From those addresses back.
	struct index_map old_functions;
	bool has_new_doubts;
};

/// The function symbols of one file that have one name, in the order of its table.
struct namesakes {
	VEC(uint64_t) old_elf_vaddrs;
	VEC(uint64_t) new_elf_vaddrs;
};

/// BOLT's runtime, and the code that calls it, are never run. The unwinding tables are made anew.
static bool is_wanted(const struct layout_section *section, uint64_t start_elf_vaddr)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_addr >= start_elf_vaddr &&
	       section->contents.size > 0 && !strstr(section->name, ".bolt.extra") &&
	       !text_starts_with(section->name, ".text.injected") &&
	       !text_starts_with(section->name, ".eh_frame");
}

static int compare_sections(const void *left, const void *right)
{
	return COMPARE(((const struct draft_section *)left)->elf_vaddr,
		       ((const struct draft_section *)right)->elf_vaddr);
}

static void copy_sections(const struct code_pair *pair, struct image_draft *draft)
{
	VEC_FOREACH(section, &pair->rewritten->sections) {
		if (!is_wanted(section, pair->start_elf_vaddr))
			continue;
		struct draft_section copy = {
			.name = section->name,
			.elf_vaddr = section->header.sh_addr,
			.protection = PROT_READ |
				      (layout_section_is_code(section) ? PROT_EXEC : 0) |
				      (section->header.sh_flags & SHF_WRITE ? PROT_WRITE : 0),
		};
		buffer_append(&copy.contents, section->contents.bytes, section->contents.size);
		VEC_PUSH(&draft->sections, copy);
	}
	VEC_SORT(&draft->sections, compare_sections);
}

static bool is_function(const struct elf_layout *layout, const struct layout_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC) &&
	       elf_layout_is_code_symbol(layout, symbol);
}

static void copy_symbols(const struct elf_layout *rewritten, struct image_draft *draft)
{
	const struct layout_symbol *source = NULL;
	VEC_FOREACH(symbol, &rewritten->symbols) {
		if (GELF_ST_TYPE(symbol->entry.st_info) == STT_FILE)
			source = symbol;
		if (!is_function(rewritten, symbol) ||
		    !image_draft_bytes(draft, symbol->entry.st_value, 1))
			continue;
		if (source && GELF_ST_BIND(symbol->entry.st_info) == STB_LOCAL)
			VEC_PUSH(&draft->symbols, *TAKE(source));
		VEC_PUSH(&draft->symbols, *symbol);
	}
}

static void add_doubt(struct extractor *extractor, struct audited_function *function,
		      const char *reason)
{
	extractor->has_new_doubts = true;
	if (function && !function->doubt)
		function->doubt = reason;
}

static void pair_namesakes(struct extractor *extractor, const struct namesakes *namesakes)
{
	const struct code_audit *audit = extractor->pair->original_audit;
	bool any_moved = false;
	VEC_FOREACH(elf_vaddr, &namesakes->new_elf_vaddrs)
		any_moved |= *elf_vaddr >= extractor->pair->start_elf_vaddr;
	for (size_t i = 0; any_moved && i < namesakes->old_elf_vaddrs.count; i++) {
		struct audited_function *old =
			code_audit_entry_at(audit, namesakes->old_elf_vaddrs.items[i]);
		if (!old)
			continue;
		if (namesakes->old_elf_vaddrs.count != namesakes->new_elf_vaddrs.count) {
			add_doubt(extractor, old, UNMATCHED);
			continue;
		}
		uint32_t index = (uint32_t)(old - audit->functions.items);
		uint64_t new_elf_vaddr = namesakes->new_elf_vaddrs.items[i];
		if (new_elf_vaddr == old->elf_vaddr && !extractor->new_elf_vaddrs[index])
			continue;
		uint32_t known = index_map_get(&extractor->old_functions, new_elf_vaddr);
		if (old->doubt || !image_draft_bytes(extractor->draft, new_elf_vaddr, 1) ||
		    (known == NO_INDEX ? extractor->new_elf_vaddrs[index] != 0 : known != index))
			add_doubt(extractor, old, UNMATCHED);
		extractor->new_elf_vaddrs[index] = new_elf_vaddr;
		index_map_put(&extractor->old_functions, new_elf_vaddr, index);
	}
}

/// BOLT keeps the order of the symbols, which tells static functions of one name apart. Parts of
/// functions are passed over: they are never called, and BOLT adds some under the same names.
static void pair_functions(struct extractor *extractor)
{
	const struct code_pair *pair = extractor->pair;
	AUTO(string_table_release) struct string_table names = {0};
	AUTO(vec_release) VEC(struct namesakes) groups = {0};
	VEC_FOREACH(symbol, &pair->original->symbols) {
		if (!is_function(pair->original, symbol) ||
		    symbol_piece_kind(symbol->name) == PIECE_COLD)
			continue;
		uint32_t index = string_table_intern(&names, symbol->name);
		while (groups.count <= index)
			VEC_PUSH(&groups, (struct namesakes){0});
		VEC_PUSH(&groups.items[index].old_elf_vaddrs, symbol->entry.st_value);
	}
	VEC_FOREACH(symbol, &pair->rewritten->symbols) {
		uint32_t index = string_table_find(&names, symbol->name);
		if (index < groups.count && is_function(pair->rewritten, symbol))
			VEC_PUSH(&groups.items[index].new_elf_vaddrs, symbol->entry.st_value);
	}
	VEC_FOREACH(group, &groups) {
		pair_namesakes(extractor, group);
		vec_release(&group->old_elf_vaddrs);
		vec_release(&group->new_elf_vaddrs);
	}
}

static struct audited_function *old_function(const struct extractor *extractor,
					     uint64_t new_elf_vaddr)
{
	uint32_t index = index_map_get(&extractor->old_functions, new_elf_vaddr);
	return index == NO_INDEX ? NULL : &extractor->pair->original_audit->functions.items[index];
}

/// Doubts every function that the new code at an operand may have come from.
static void doubt_user(struct extractor *extractor, const struct address_operand *operand)
{
	const char *name =
		extractor->pair->rewritten_audit->functions.items[operand->function].symbol;
	size_t length = symbol_original_length(name);
	extractor->has_new_doubts = true;
	VEC_FOREACH(function, &extractor->pair->original_audit->functions)
		if (strncmp(function->symbol, name, length) == 0 &&
		    symbol_original_length(function->symbol) == length)
			add_doubt(extractor, function,
				  "its copy would take an address that the original does not");
}

static void point_operand_back(uint8_t *field, const struct address_operand *operand,
			       uint64_t old_elf_vaddr)
{
	uint64_t value = 0;
	memcpy(&value, field, operand->size_bytes);
	value += old_elf_vaddr - operand->value;
	memcpy(field, &value, operand->size_bytes);
}

static void restore_addresses(struct extractor *extractor)
{
	const struct code_pair *pair = extractor->pair;
	// Numbers in the original code that happen to look like addresses of the new.
	AUTO(index_map_release) struct index_map numbers = {0};
	VEC_FOREACH(operand, &pair->original_audit->operands)
		index_map_put(&numbers, operand->value, 0);

	VEC_FOREACH(operand, &pair->rewritten_audit->operands) {
		uint8_t *field = image_draft_bytes(extractor->draft, operand->field_elf_vaddr,
						   operand->size_bytes);
		struct audited_function *target = old_function(extractor, operand->value);
		if (!field || (!operand->is_relative && !(target && target->is_named_by_number)))
			continue;
		if (!operand->is_relative && index_map_get(&numbers, operand->value) != NO_INDEX)
			add_doubt(extractor, target, "its new address could be taken for a number");
		else if (target)
			point_operand_back(field, operand, target->elf_vaddr);
		else if (code_audit_function_at(pair->rewritten_audit, operand->value) ||
			 !image_draft_bytes(extractor->draft, operand->value, 1))
			doubt_user(extractor, operand);
	}
}

static struct error *list_relocations(const struct extractor *extractor, struct code_image *image)
{
	VEC_FOREACH(section, &extractor->pair->rewritten->sections) {
		if (section->header.sh_type != SHT_RELA || !(section->header.sh_flags & SHF_ALLOC))
			continue;
		struct cursor in = section->contents;
		for (GElf_Rela relocation; cursor_copy(&in, sizeof(relocation), &relocation);) {
			if (!image_draft_bytes(extractor->draft, relocation.r_offset, 1))
				continue;
			if (GELF_R_TYPE(relocation.r_info) != R_X86_64_RELATIVE)
				return error_new("BOLT's code needs the dynamic loader's help");
			uint64_t target = (uint64_t)relocation.r_addend;
			const struct audited_function *old = old_function(extractor, target);
			VEC_PUSH(&image->relocations,
				 (struct image_relocation){relocation.r_offset,
							   old ? old->elf_vaddr : target});
		}
	}
	return NULL;
}

static void list_entries(const struct extractor *extractor, struct code_image *image)
{
	const struct code_pair *pair = extractor->pair;
	for (size_t i = 0; i < pair->original_audit->functions.count; i++) {
		const struct audited_function *old = &pair->original_audit->functions.items[i];
		uint64_t new_elf_vaddr = extractor->new_elf_vaddrs[i];
		const char *reason = new_elf_vaddr ? old->entry_obstacle : old->doubt;
		if (reason)
			VEC_PUSH(&image->skipped,
				 (struct skipped_function){string_copy(old->symbol), reason});
		if (!new_elf_vaddr)
			continue;
		const struct audited_function *copy =
			code_audit_entry_at(pair->rewritten_audit, new_elf_vaddr);
		VEC_PUSH(&image->entries, (struct image_entry){
						  .old_elf_vaddr = old->elf_vaddr,
						  .new_elf_vaddr = new_elf_vaddr,
						  .can_redirect = !reason,
						  .can_point_back = copy && !copy->entry_obstacle,
						  .is_address_taken = old->is_address_taken,
					  });
		image->replaced_count += !reason;
	}
}

struct error *new_code_extract(const struct code_pair *pair, struct image_draft *draft,
			       struct code_image *image, bool *has_new_doubts)
{
	copy_sections(pair, draft);
	copy_symbols(pair->rewritten, draft);
	AUTO(memory_release)
	uint64_t *new_elf_vaddrs =
		memory_new(pair->original_audit->functions.count + 1, sizeof(*new_elf_vaddrs));
	struct extractor extractor = {
		.pair = pair, .draft = draft, .new_elf_vaddrs = new_elf_vaddrs};
	pair_functions(&extractor);
	restore_addresses(&extractor);
	list_entries(&extractor, image);
	struct error *err = list_relocations(&extractor, image);
	index_map_release(&extractor.old_functions);
	*has_new_doubts = extractor.has_new_doubts;
	return err;
}
