#include "accel/rewriting/image_draft.h"

#include <sys/param.h>

enum {
	SECTION_ALIGNMENT_BYTES = 64
};

void image_draft_release(struct image_draft *draft)
{
	VEC_FOREACH(section, &draft->sections)
		buffer_release(&section->contents);
	vec_release(&draft->sections);
	vec_release(&draft->symbols);
	buffer_release(&draft->counter_map);
}

static uint64_t next_address(const struct image_draft *draft, int protection)
{
	const struct draft_section *last = &VEC_LAST(&draft->sections);
	return roundup(last->elf_vaddr + last->contents.size,
		       last->protection == protection ? SECTION_ALIGNMENT_BYTES : IMAGE_PAGE_BYTES);
}

struct draft_section *image_draft_add(struct image_draft *draft, const char *name, int protection)
{
	VEC_PUSH(&draft->sections,
		 (struct draft_section){.name = name,
					.elf_vaddr = next_address(draft, protection),
					.protection = protection});
	return &VEC_LAST(&draft->sections);
}

uint8_t *image_draft_bytes(const struct image_draft *draft, uint64_t elf_vaddr, size_t size)
{
	VEC_FOREACH(section, &draft->sections) {
		uint64_t offset = elf_vaddr - section->elf_vaddr;
		if (offset < section->contents.size && size <= section->contents.size - offset)
			return section->contents.bytes + offset;
	}
	return NULL;
}

struct draft_section *image_draft_find(const struct image_draft *draft, const char *name)
{
	VEC_FOREACH(section, &draft->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}
