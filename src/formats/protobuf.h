/// The wire format of Protocol Buffers, as far as pprof uses it. A field at a time, so that a file
/// that is cut gives all before the cut, and a large one needs no tree of messages in memory.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct wire_field {
	uint64_t number;
	enum wire_type type;
	/// 0 for WIRE_BYTES.
	uint64_t value;
	/// Empty for the others.
	struct cursor bytes;
};

/// Returns false, and stays where it was, at the end and at a field that is cut or malformed.
MUST_CHECK static inline bool wire_next(struct cursor *message, struct wire_field *out)
{
	struct cursor in = *message;
	uint64_t tag;
	uint64_t size;
	if (!cursor_varint(&in, &tag))
		return false;
	*out = (struct wire_field){.number = tag >> 3, .type = tag & 7};
	bool is_whole = false;
	if (out->type == WIRE_VARINT)
		is_whole = cursor_varint(&in, &out->value);
	else if (out->type == WIRE_BYTES)
		is_whole = cursor_varint(&in, &size) && cursor_slice(&in, size, &out->bytes);
	else if (out->type == WIRE_FIXED64 || out->type == WIRE_FIXED32)
		is_whole =
			cursor_integer(&in, out->type == WIRE_FIXED64 ? 8 : 4, false, &out->value);
	if (!is_whole || out->number == 0)
		return false;
	*message = in;
	return true;
}

/// Leaves out a 0, which is what an absent field means.
static inline void wire_put_number(struct buffer *message, unsigned number, uint64_t value)
{
	if (value == 0)
		return;
	buffer_varint(message, number << 3 | WIRE_VARINT);
	buffer_varint(message, value);
}

static inline void wire_put_bytes(struct buffer *message, unsigned number, const void *bytes,
				  size_t size)
{
	buffer_varint(message, number << 3 | WIRE_BYTES);
	buffer_varint(message, size);
	buffer_append(message, bytes, size);
}

/// Moves `inner` into a field, and leaves it empty for the next.
static inline void wire_put_message(struct buffer *message, unsigned number, struct buffer *inner)
{
	wire_put_bytes(message, number, inner->bytes, inner->size);
	inner->size = 0;
}
