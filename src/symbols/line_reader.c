#include "symbols/line_reader.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
	READ_BYTES = 1 << 15
};

static bool read_more(struct line_reader *reader)
{
	struct buffer *pending = &reader->pending;
	pending->size -= reader->offset;
	if (pending->bytes)
		memmove(pending->bytes, pending->bytes + reader->offset, pending->size);
	reader->offset = 0;
	if (pending->size > LINE_READER_MAX_BYTES) {
		pending->size = 0;
		reader->is_skipping = true;
	}
	ssize_t count = TEMP_FAILURE_RETRY(
		read(reader->fd, buffer_reserve(pending, READ_BYTES), READ_BYTES));
	if (count > 0)
		pending->size += count;
	return count > 0;
}

char *line_reader_next(struct line_reader *reader)
{
	do {
		size_t left = reader->pending.size - reader->offset;
		char *line = left ? (char *)reader->pending.bytes + reader->offset : NULL;
		char *end = line ? memchr(line, '\n', left) : NULL;
		if (!end)
			continue;
		reader->offset += end + 1 - line;
		if (reader->is_skipping || end - line > LINE_READER_MAX_BYTES)
			end = line;
		else if (end > line && end[-1] == '\r')
			end--;
		*end = '\0';
		reader->is_skipping = false;
		return line;
	} while (read_more(reader));
	return NULL;
}

void line_reader_release(struct line_reader *reader)
{
	fd_close(&reader->fd);
	buffer_release(&reader->pending);
}

bool line_take_hex(char **line, uint64_t *out)
{
	if (!isxdigit((unsigned char)**line))
		return false;
	char *end;
	errno = 0;
	*out = strtoull(*line, &end, 16);
	*line = end + strspn(end, " \t");
	return errno == 0 && *line > end;
}
