#include "predict/archive.h"

#include <ar.h>
#include <fcntl.h>
#include <libelf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define THIN_MAGIC "!<thin>\n"

bool archive_has_magic(const char *head)
{
	return text_starts_with(head, ARMAG) || text_starts_with(head, THIN_MAGIC);
}

static struct error *damaged_error(const char *path)
{
	return error_hint(error_new("%s is a damaged or incomplete archive", path),
			  "build or copy it again");
}

/// libelf does not read thin archives. ar lists their members by usable paths.
static struct error *list_thin(const char *path, struct archive *out)
{
	char *argv[] = {"ar", "t", (char *)path, NULL};
	AUTO(process_output_release) struct process_output output = {0};
	struct error *err = process_capture(&(struct process_options){.argv = argv}, &output);
	if (err)
		return error_hint(error_wrap(err, "reading %s", path), "install binutils");
	if (output.status != 0)
		return damaged_error(path);

	AUTO(memory_release) char *listing = string_copy(buffer_text(&output.standard_output));
	char *rest = listing;
	for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
		string_list_add(&out->names, path_base_name(line));
		string_list_add(&out->paths, line);
	}
	return NULL;
}

static struct error *copy_member(Elf *member, const char *folder, struct archive *out)
{
	const Elf_Arhdr *header = elf_getarhdr(member);
	size_t size;
	const char *bytes = elf_rawfile(member, &size);
	// The symbol index and the table of long names start with a slash.
	if (!header || !bytes || header->ar_name[0] == '/')
		return NULL;
	string_list_add(&out->names, header->ar_name);
	string_list_adopt(&out->paths, string_format("%s/%zu", folder, out->paths.count));

	const char *copy = VEC_LAST(&out->paths);
	AUTO(fd_close) int fd = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0 || !fd_write_all(fd, bytes, size))
		return error_errno("cannot write %s", copy);
	return NULL;
}

struct error *archive_unpack(const char *path, const char *folder, struct archive *out)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno("cannot open %s", path);
	if (mkdir(folder, S_IRWXU) != 0)
		return error_errno("cannot create %s", folder);

	elf_version(EV_CURRENT);
	Elf *archive = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(archive) != ELF_K_AR) {
		elf_end(archive);
		return list_thin(path, out);
	}
	struct error *err = NULL;
	Elf_Cmd command = ELF_C_READ_MMAP;
	for (Elf *member; !err && (member = elf_begin(fd, command, archive));) {
		err = copy_member(member, folder, out);
		command = elf_next(member);
		elf_end(member);
	}
	elf_end(archive);
	return err;
}

void archive_release(struct archive *archive)
{
	string_list_release(&archive->names);
	string_list_release(&archive->paths);
}
