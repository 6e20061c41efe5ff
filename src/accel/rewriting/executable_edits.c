#include "accel/rewriting/executable_edits.h"

#include "base/index_map.h"
#include "base/text.h"

enum {
	OPCODE_NOP = 0x90,
	OPCODE_CLD = 0xfc,
};

static void set_word(uint64_t file_offset, uint64_t value, file_edit_list *out)
{
	VEC_PUSH(out, (struct file_edit){file_offset, value, sizeof(value)});
}

void executable_edits_pad(const struct elf_layout *layout, uint64_t end_elf_vaddr,
			  file_edit_list *out)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(layout->file), i, &segment); i++) {
		uint64_t offset = elf_file_header(layout->file)->e_phoff + i * sizeof(segment);
		if (segment.p_type == PT_LOAD &&
		    segment.p_vaddr + segment.p_memsz == layout->end_elf_vaddr)
			set_word(offset + offsetof(GElf_Phdr, p_memsz),
				 end_elf_vaddr - segment.p_vaddr, out);
	}
}

static void clear_word(uint64_t file_offset, file_edit_list *out)
{
	set_word(file_offset, 0, out);
}

void executable_edits_forget_patch_points(const struct elf_layout *layout, file_edit_list *out)
{
	const struct layout_section *points = elf_layout_find_section(layout, PATCH_POINTS_SECTION);
	if (!points)
		return;
	for (size_t end = sizeof(uint64_t); end <= points->contents.size; end += sizeof(uint64_t))
		clear_word(points->header.sh_offset + end - sizeof(uint64_t), out);
	VEC_FOREACH(table, &layout->sections) {
		const struct layout_section *subject =
			elf_layout_section(layout, table->header.sh_info);
		bool is_dynamic = table->header.sh_flags & SHF_ALLOC;
		if (table->header.sh_type != SHT_RELA || (!is_dynamic && subject != points))
			continue;
		struct cursor in = table->contents;
		for (GElf_Rela relocation; cursor_copy(&in, sizeof(relocation), &relocation);) {
			uint64_t offset = table->header.sh_offset + in.offset - sizeof(relocation);
			if (relocation.r_offset - points->header.sh_addr >= points->contents.size)
				continue;
			// The loader counts on the types of its relocations.
			clear_word(offset + (is_dynamic ? offsetof(GElf_Rela, r_addend)
							: offsetof(GElf_Rela, r_info)),
				   out);
		}
	}
}

void executable_edits_keep_landing_pads(const struct elf_layout *layout,
					const struct code_audit *audit, file_edit_list *out)
{
	VEC_FOREACH(function, &audit->functions)
		if (function->is_fragment && function->span.bytes[0] == OPCODE_NOP)
			VEC_PUSH(out, (struct file_edit){(uint64_t)(function->span.bytes -
								    layout->bytes.bytes),
							 OPCODE_CLD, 1});
}

void executable_edits_order_plt(const struct elf_layout *original,
				const struct elf_layout *rewritten, file_edit_list *out)
{
	const struct layout_section *old = elf_layout_find_section(original, ".rela.plt");
	const struct layout_section *new = elf_layout_find_section(rewritten, ".rela.plt");
	if (!old || !new)
		return;
	AUTO(index_map_release) struct index_map old_indexes = {0};
	GElf_Rela relocation;
	struct cursor in = old->contents;
	for (uint32_t i = 0; cursor_copy(&in, sizeof(relocation), &relocation); i++)
		index_map_put(&old_indexes, relocation.r_offset, i);
	for (in = new->contents; cursor_copy(&in, sizeof(relocation), &relocation);) {
		uint32_t index = index_map_get(&old_indexes, relocation.r_offset);
		if (index >= new->contents.size / sizeof(relocation))
			continue;
		uint64_t offset = new->header.sh_offset + index * sizeof(relocation);
		set_word(offset + offsetof(GElf_Rela, r_offset), relocation.r_offset, out);
		set_word(offset + offsetof(GElf_Rela, r_info), relocation.r_info, out);
		set_word(offset + offsetof(GElf_Rela, r_addend), (uint64_t)relocation.r_addend,
			 out);
	}
}

void executable_edits_demote_old_copies(const struct elf_layout *rewritten, file_edit_list *out)
{
	const struct layout_section *table = elf_layout_find_section(rewritten, ".symtab");
	for (size_t i = 0; table && i < rewritten->symbols.count; i++) {
		const struct layout_symbol *symbol = &rewritten->symbols.items[i];
		if (GELF_ST_TYPE(symbol->entry.st_info) != STT_FUNC ||
		    !text_ends_with(symbol->name, BOLT_OLD_COPY_SUFFIX))
			continue;
		uint64_t offset = table->header.sh_offset + i * sizeof(GElf_Sym);
		uint8_t info = GELF_ST_INFO(GELF_ST_BIND(symbol->entry.st_info), STT_NOTYPE);
		VEC_PUSH(out, (struct file_edit){offset + offsetof(GElf_Sym, st_info), info,
						 sizeof(info)});
		clear_word(offset + offsetof(GElf_Sym, st_size), out);
	}
}
