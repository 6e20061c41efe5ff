#include "symbols/annotation_points.h"

#include <hotseat.h>
#include <string.h>

static void search(const struct elf_file *file, uint64_t start, uint64_t end,
		   annotation_point_list *points)
{
	static const uint32_t signature[] = {HOTSEAT_SIGNATURE};
	const uint64_t alignment = _Alignof(struct hotseat_point);
	start += -start % alignment;
	struct cursor data;
	if (start >= end || !elf_file_loaded_bytes(file, start, &data))
		return;
	size_t size = cursor_left(&data) < end - start ? cursor_left(&data) : end - start;
	for (size_t offset = 0; offset + sizeof(struct hotseat_point) <= size; offset += alignment)
		if (memcmp(data.bytes + offset, signature, sizeof(signature)) == 0)
			VEC_PUSH(points, start + offset);
}

annotation_point_list annotation_points_find(const struct elf_file *file)
{
	// What becomes read-only after relocation holds no point, and is often the larger part.
	GElf_Phdr relro;
	uint64_t relro_end =
		elf_file_segment(file, PT_GNU_RELRO, &relro) ? relro.p_vaddr + relro.p_memsz : 0;

	annotation_point_list points = {0};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		bool starts_in_relro =
			segment.p_vaddr < relro_end && segment.p_vaddr >= relro.p_vaddr;
		search(file, starts_in_relro ? relro_end : segment.p_vaddr,
		       segment.p_vaddr + segment.p_filesz, &points);
	}
	return points;
}
