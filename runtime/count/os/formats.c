#include "formats.h"

#include "layout.h"

#include <string.h>

static const char blanks[] = " \t";

bool script_line_read(int fd, struct script_line *out)
{
	char head[SCRIPT_HEAD_BYTES + 1] = {0};
	if (KERNEL_CALL(SYS_pread64, fd, head, SCRIPT_HEAD_BYTES, 0) < 2 || head[0] != '#' ||
	    head[1] != '!')
		return false;
	char *name = head + 2 + strspn(head + 2, blanks);
	size_t name_length = strcspn(name, " \t\n");
	// The argument may be cut short, but not the name.
	if (name_length == 0 || name + name_length == head + SCRIPT_HEAD_BYTES)
		return false;
	head[SCRIPT_HEAD_BYTES - 1] = '\0';
	char *argument = name + name_length + strspn(name + name_length, blanks);
	size_t argument_length = strcspn(argument, "\n");
	while (argument_length > 0 && strchr(blanks, argument[argument_length - 1]))
		argument_length--;

	*out = (struct script_line){0};
	memcpy(out->interpreter, name, name_length);
	memcpy(out->argument, argument, argument_length);
	return true;
}

static bool read_exactly(int fd, void *to, size_t size, uint64_t offset)
{
	return KERNEL_CALL(SYS_pread64, fd, to, size, offset) == (long)size;
}

static bool header_is_valid(const Elf64_Ehdr *header)
{
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= MOST_SEGMENTS;
}

static bool measure_span(struct elf_program *file)
{
	file->start_vaddr = UINT64_MAX;
	file->end_vaddr = 0;
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_filesz > segment->p_memsz || segment->p_vaddr > LAYOUT_USER_END ||
		    segment->p_memsz > LAYOUT_USER_END - segment->p_vaddr)
			return false;
		uint64_t start = page_floor(segment->p_vaddr);
		uint64_t end = page_ceiling(segment->p_vaddr + segment->p_memsz);
		if (start < file->start_vaddr)
			file->start_vaddr = start;
		if (end > file->end_vaddr)
			file->end_vaddr = end;
	}
	return file->start_vaddr < file->end_vaddr;
}

static bool read_interpreter(struct elf_program *file)
{
	const Elf64_Phdr *segment = elf_program_segment(file, PT_INTERP);
	file->interpreter[0] = '\0';
	if (!segment)
		return true;
	return segment->p_filesz >= 2 && segment->p_filesz <= sizeof(file->interpreter) &&
	       read_exactly(file->fd, file->interpreter, segment->p_filesz, segment->p_offset) &&
	       file->interpreter[segment->p_filesz - 1] == '\0';
}

bool elf_program_read(int fd, struct elf_program *out)
{
	out->fd = fd;
	return read_exactly(fd, &out->header, sizeof(out->header), 0) &&
	       header_is_valid(&out->header) &&
	       read_exactly(fd, out->segments, out->header.e_phnum * sizeof(Elf64_Phdr),
			    out->header.e_phoff) &&
	       measure_span(out) && read_interpreter(out);
}

const Elf64_Phdr *elf_program_segment(const struct elf_program *file, uint32_t type)
{
	for (size_t i = 0; i < file->header.e_phnum; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}
