/// The bytes of a file or a pipe, as a stream that can be looked ahead in. They are gunzipped, and
/// turned from UTF-16 into UTF-8, if need be.
///
/// Nothing here fails. Input that cannot be had ends early, and input_problem() then says why.
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"

#define STANDARD_INPUT "-"

enum {
	/// Of a line, and of anything else that is looked at in one piece.
	MAX_PEEK_BYTES = 64 << 20,
	/// Compressed data may grow to FREE_INFLATED_BYTES, or by this factor if that is more. Real
	/// profiles stay below 200, and a run of one byte reaches 1,030.
	MAX_INFLATION = 500,
	FREE_INFLATED_BYTES = 128 << 20,
};

struct input;

/// Is told how many bytes of the file have been read, after each block. May be zeroed.
struct input_watcher {
	void (*tell)(void *context, uint64_t read_bytes);
	void *context;
};

MUST_CHECK struct error *input_open(const char *path, struct input **out);
/// Takes over a pipe.
struct input *input_adopt(int fd);
/// Borrows the bytes.
struct input *input_over(const void *bytes, size_t size);
void input_watch(struct input *input, struct input_watcher watcher);

/// What comes next, without taking it: at least `size` bytes unless the input ends first, and often
/// more. They are valid until the next call of anything here but input_take().
struct cursor input_peek(struct input *input, size_t size);
/// Takes bytes that input_peek() has just given.
void input_take(struct input *input, size_t size);
/// Takes a byte-order mark, if one comes next.
void input_skip_byte_order_mark(struct input *input);

struct input_line {
	/// Terminated, and without its ending (LF or CRLF) or a
	/// byte-order mark. The caller may change it. It is valid as long as a peek is.
	char *text;
	size_t length;
	/// From 1.
	uint64_t number;
	/// False for a last line without a line feed, which may have been cut.
	bool is_ended;
	/// It has zero bytes, as a crash leaves where a block was not written. What comes before
	/// them may look whole, and any number of lines may be lost.
	bool is_corrupt;
};

/// Returns false at the end. Where the input has a problem, its last, partial line is left out.
MUST_CHECK bool input_line(struct input *input, struct input_line *out);

/// All of the input, for a format that is not read from front to back. Call it before taking
/// anything. A plain file is mapped, and other input is first copied to a temporary one. The bytes
/// are valid until the input is closed.
MUST_CHECK struct error *input_whole(struct input *input, uint64_t limit_bytes, struct cursor *out);

/// How many bytes have been taken, after decompression.
uint64_t input_offset(const struct input *input);
/// How many have been read from the file itself.
uint64_t input_read_bytes(const struct input *input);
/// It is a regular file, and not compressed.
bool input_is_plain_file(const struct input *input);
/// Why the input has ended early, or NULL.
const char *input_problem(const struct input *input);
/// Whether that problem is one of the limits above.
bool input_is_over_limit(const struct input *input);

/// The rest of the input as a stream, which takes it over.
FILE *input_into_stream(struct input *input);
void input_close(struct input *input);
DEFINE_RELEASE(input, input_close)
