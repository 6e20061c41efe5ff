#include "accel/executable_edits.h"

#include "base/sorted.h"

void executable_edits_pad(const struct elf_layout *layout, uint64_t end_elf_vaddr,
			  file_edit_list *out)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(layout->file), i, &segment); i++) {
		uint64_t offset = elf_file_header(layout->file)->e_phoff + i * sizeof(segment);
		if (segment.p_type == PT_LOAD &&
		    segment.p_vaddr + segment.p_memsz == layout->end_elf_vaddr)
			VEC_PUSH(out, (struct file_edit){offset + offsetof(GElf_Phdr, p_memsz),
							 end_elf_vaddr - segment.p_vaddr});
	}
}

static void clear_word(uint64_t file_offset, file_edit_list *out)
{
	VEC_PUSH(out, (struct file_edit){file_offset, 0});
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

bool executable_has_packed_relocations(const struct elf_layout *layout)
{
	uint64_t address;
	return elf_file_dynamic_value(layout->file, DT_RELR, &address);
}

static void update_pointer(const struct elf_layout *rewritten, const struct code_image *image,
			   uint64_t elf_vaddr, file_edit_list *out)
{
	struct cursor place;
	uint64_t target;
	if (!elf_file_loaded_bytes(rewritten->file, elf_vaddr, &place) ||
	    !cursor_u64(&place, &target))
		return;
	size_t count = VEC_COUNT_UP_TO(&image->entries, old_elf_vaddr, target);
	if (count > 0 && image->entries.items[count - 1].old_elf_vaddr == target)
		VEC_PUSH(out, (struct file_edit){(uint64_t)(place.bytes - rewritten->bytes.bytes),
						 image->entries.items[count - 1].new_elf_vaddr});
}

void executable_edits_update_pointers(const struct elf_layout *original,
				      const struct elf_layout *rewritten,
				      const struct code_image *image, file_edit_list *out)
{
	enum {
		BITMAP_WORDS = 63
	};
	VEC_FOREACH(table, &original->sections) {
		if (table->header.sh_type != SHT_RELR)
			continue;
		// An even entry is an address. An odd one has a bit for each of the next words.
		struct cursor in = table->contents;
		uint64_t next = 0;
		for (uint64_t entry; cursor_u64(&in, &entry);) {
			if (entry % 2 == 0) {
				update_pointer(rewritten, image, entry, out);
				next = entry + sizeof(uint64_t);
				continue;
			}
			for (int bit = 1; bit <= BITMAP_WORDS; bit++, next += sizeof(uint64_t))
				if (entry >> bit & 1)
					update_pointer(rewritten, image, next, out);
		}
	}
}
