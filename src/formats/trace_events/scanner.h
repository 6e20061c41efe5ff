/// Picks JSON apart in place. A trace can have gigabytes, of which a few fields are wanted, so no
/// tree is built, and nothing recurses. Values that are passed over are not checked.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/// Bytes that may end within a value. A failure that leaves `next` at `end` may be for that reason.
struct scanner {
	const char *next;
	const char *end;
};

/// A string without its quotes, or any other value as it is written.
struct token {
	const char *start;
	size_t length;
	bool has_escapes;
};

/// Passes white space. Returns the next byte without taking it, or 0 at the end.
static inline char scanner_peek(struct scanner *in)
{
	for (; in->next < in->end; in->next++)
		if ((unsigned char)*in->next > ' ')
			return *in->next;
	return 0;
}

static inline bool scanner_accept(struct scanner *in, char wanted)
{
	bool is_there = scanner_peek(in) == wanted;
	in->next += is_there;
	return is_there;
}

MUST_CHECK bool scanner_take_value(struct scanner *in, struct token *out);
/// Takes a string and its colon.
MUST_CHECK bool scanner_take_key(struct scanner *in, struct token *out);

/// Passes over a string, an array or an object that may come in many pieces. Start with zeros.
struct skipper {
	uint64_t depth;
	bool in_string;
	bool is_escaped;
};

/// Returns true once the value has ended. Otherwise it has taken all there is.
bool skipper_run(struct skipper *skipper, struct scanner *in);

bool token_equals(struct token token, const char *text);
/// Appends the token with its escapes undone. A character that no C string can have is replaced.
void token_append_text(struct token token, struct buffer *out);
/// Reads a number of microseconds, also from a string, exactly to the nanosecond.
MUST_CHECK bool token_to_ns(struct token token, int64_t *out);
