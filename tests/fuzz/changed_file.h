/// Random bytes are no ELF file, so the input of such fuzz targets is a list of changes to a small
/// real one. Five bytes make a change: an offset, and a byte to put there.
#pragma once

#include <assert.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/elf_file.h"

static inline struct buffer file_contents(const char *path)
{
	struct buffer contents = {0};
	struct error *err = file_read(path, &contents);
	assert(!err);
	return contents;
}

static inline void change_bytes(struct buffer *contents, struct cursor changes)
{
	uint32_t offset;
	for (uint8_t value; cursor_u32(&changes, &offset) && cursor_u8(&changes, &value);)
		contents->bytes[offset % contents->size] = value;
}

/// NULL if it is no ELF file. The result borrows the contents.
static inline struct elf_file *open_contents(const struct buffer *contents)
{
	struct elf_file *file = NULL;
	error_free(elf_file_open_memory(contents->bytes, contents->size, "sample", &file));
	return file;
}

/// Keeps the changes to some sections. Here four bytes make one.
static inline void change_sections(struct buffer *contents, const char *const *names, size_t count,
				   struct cursor changes)
{
	struct {
		uint16_t offset;
		uint8_t section;
		uint8_t value;
	} change;
	AUTO(elf_file_release) struct elf_file *intact = open_contents(contents);
	while (cursor_copy(&changes, sizeof(change), &change)) {
		GElf_Shdr section;
		bool found = elf_file_find_section(intact, names[change.section % count], &section);
		assert(found);
		contents->bytes[section.sh_offset + change.offset % section.sh_size] = change.value;
	}
}

/// For code that takes a path.
struct passing_file {
	int fd;
	char *path;
};

static inline struct passing_file passing_file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	bool written = fd_write_all(fd, bytes, size);
	assert(written);
	return (struct passing_file){fd, string_format("/proc/self/fd/%d", fd)};
}

static inline void passing_file_release(struct passing_file *file)
{
	fd_close(&file->fd);
	free(file->path);
}
