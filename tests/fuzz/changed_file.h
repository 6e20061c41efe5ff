/// Random bytes are no ELF file, so the input of such fuzz targets is a list of changes to a small
/// real one. Five bytes make a change: an offset, and a byte to put there.
#pragma once

#include <assert.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"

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
