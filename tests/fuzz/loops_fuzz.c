/// The search for loops, on any bytes as a function's code.
#include <assert.h>

#include "base/buffer.h"
#include "sched/loops.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
	} start = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT},
			   .e_type = ET_DYN,
			   .e_machine = EM_X86_64,
			   .e_version = EV_CURRENT,
			   .e_phoff = sizeof(Elf64_Ehdr),
			   .e_ehsize = sizeof(Elf64_Ehdr),
			   .e_phentsize = sizeof(Elf64_Phdr),
			   .e_phnum = 1},
		.segment = {.p_type = PT_LOAD, .p_flags = PF_R | PF_X},
	};
	uint64_t end_vaddr = sizeof(start) + size;
	start.segment.p_filesz = start.segment.p_memsz = end_vaddr;
	AUTO(buffer_release) struct buffer image = {0};
	buffer_append(&image, &start, sizeof(start));
	buffer_append(&image, bytes, size);
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open_memory(image.bytes, image.size, "code", &file);
	assert(!err);

	AUTO(function_loops_release)
	struct function_loops *loops = function_loops_new(file, sizeof(start), end_vaddr);
	for (uint64_t at = sizeof(start); at < end_vaddr; at++) {
		struct loop_site site;
		struct loop_site head;
		if (!function_loops_site(loops, at, &site))
			continue;
		bool has_head = function_loops_site(loops, site.stretch_vaddr, &head);
		assert(has_head && (head.loop == site.loop || !site.loop->repeats));
	}
	return 0;
}
