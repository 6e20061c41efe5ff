#include "symbols/static_library.h"

#include <ar.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define THIN_MAGIC "!<thin>\n"

bool static_library_has_magic(const char *head)
{
	return text_starts_with(head, ARMAG) || text_starts_with(head, THIN_MAGIC);
}

/// libelf does not read thin archives. ar lists their members by usable paths.
static struct error *visit_thin(const char *path, struct member_visitor visitor)
{
	char *argv[] = {"ar", "t", (char *)path, NULL};
	AUTO(process_output_release) struct process_output output = {0};
	struct error *err = process_capture(&(struct process_options){.argv = argv}, &output);
	if (err)
		return error_hint(error_wrap(err, "reading %s", path), "install binutils");
	if (output.status != 0)
		return error_hint(error_new("%s is a damaged or incomplete archive", path),
				  "build or copy it again");

	AUTO(memory_release) char *listing = string_copy(buffer_text(&output.standard_output));
	char *rest = listing;
	for (const char *line; !err && (line = strsep(&rest, "\n")) && *line;)
		err = visitor.take_path(visitor.context, line);
	return err;
}

static struct error *visit_members(int fd, Elf *archive, struct member_visitor visitor)
{
	struct error *err = NULL;
	Elf_Cmd command = ELF_C_READ_MMAP;
	for (Elf *member; !err && (member = elf_begin(fd, command, archive)); elf_end(member)) {
		const Elf_Arhdr *header = elf_getarhdr(member);
		// The symbol index and the table of long names start with a slash.
		if (header && header->ar_name[0] != '/')
			err = visitor.take_contents(visitor.context, header->ar_name, member);
		command = elf_next(member);
	}
	return err;
}

struct error *static_library_visit(const char *path, struct member_visitor visitor)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno("cannot open %s", path);
	elf_version(EV_CURRENT);
	Elf *archive = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct error *err = elf_kind(archive) == ELF_K_AR ? visit_members(fd, archive, visitor)
							  : visit_thin(path, visitor);
	elf_end(archive);
	return err;
}
