/// Reads the lines of a file piece by piece, even while it is being written.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/// Start with a zeroed one, and set `fd`.
struct line_reader {
	/// Owned, or -1.
	int fd;
	struct buffer pending;
	size_t offset;
	/// The line at hand has passed the limit.
	bool is_skipping;
};

enum {
	/// A longer line is read as an empty one.
	LINE_READER_MAX_BYTES = 1 << 16
};

/// The next line without its ending, valid until the next call. NULL if there is no whole line yet.
char *line_reader_next(struct line_reader *reader);
void line_reader_release(struct line_reader *reader);

/// Reads a hexadecimal number, with or without "0x", and the blanks that must follow it.
MUST_CHECK bool line_take_hex(char **line, uint64_t *out);
