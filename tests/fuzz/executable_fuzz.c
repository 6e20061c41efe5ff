/// The counting engine's reading of scripts and ELF headers.
#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "os/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void examine(int fd)
{
	struct script_line line;
	if (script_line_read(fd, &line)) {
		assert(line.interpreter[0] && !strpbrk(line.interpreter, " \t\n"));
		assert(strlen(line.interpreter) + strlen(line.argument) < SCRIPT_HEAD_BYTES);
	}
	struct elf_program file;
	if (elf_program_read(fd, &file)) {
		const Elf64_Phdr *first = elf_program_segment(&file, PT_LOAD);
		assert(first && first->p_vaddr >= file.start_vaddr);
		assert(first->p_vaddr + first->p_memsz <= file.end_vaddr);
		assert(strlen(file.interpreter) < sizeof(file.interpreter));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const Elf64_Ehdr elf_header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 2,
	};
	// The bytes as they are, as a script's line, and as a program's segments.
	const struct {
		const void *bytes;
		size_t size;
	} heads[] = {{"", 0}, {"#!", 2}, {&elf_header, sizeof(elf_header)}};
	for (size_t i = 0; i < sizeof(heads) / sizeof(heads[0]); i++) {
		AUTO(fd_close) int fd = memfd_create("executable", MFD_CLOEXEC);
		bool written = fd_write_all(fd, heads[i].bytes, heads[i].size) &&
			       fd_write_all(fd, bytes, size);
		assert(written);
		examine(fd);
	}
	return 0;
}
