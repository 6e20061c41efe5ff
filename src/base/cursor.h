/// Checked reading of bytes that may be cut short or corrupt. A read that fails returns false and
/// leaves the cursor where it was. Numbers are little-endian.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/scope.h"

struct cursor {
	const uint8_t *bytes;
	size_t size;
	size_t offset;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.bytes = bytes, .size = size};
}

static inline size_t cursor_offset(const struct cursor *in)
{
	return in->offset;
}

static inline size_t cursor_left(const struct cursor *in)
{
	return in->size - in->offset;
}

/// Takes the next `size` bytes as a cursor of their own.
MUST_CHECK static inline bool cursor_slice(struct cursor *in, uint64_t size, struct cursor *out)
{
	if (size > cursor_left(in))
		return false;
	*out = cursor_over(size ? in->bytes + in->offset : in->bytes, size);
	in->offset += size;
	return true;
}

MUST_CHECK static inline bool cursor_copy(struct cursor *in, size_t size, void *out)
{
	struct cursor slice;
	if (!cursor_slice(in, size, &slice))
		return false;
	if (size)
		memcpy(out, slice.bytes, size);
	return true;
}

MUST_CHECK static inline bool cursor_u8(struct cursor *in, uint8_t *out)
{
	return cursor_copy(in, sizeof(*out), out);
}

MUST_CHECK static inline bool cursor_u32(struct cursor *in, uint32_t *out)
{
	return cursor_copy(in, sizeof(*out), out);
}

MUST_CHECK static inline bool cursor_u64(struct cursor *in, uint64_t *out)
{
	return cursor_copy(in, sizeof(*out), out);
}

/// Reads an unsigned LEB128 number.
MUST_CHECK static inline bool cursor_varint(struct cursor *in, uint64_t *out)
{
	uint64_t value = 0;
	size_t offset = in->offset;
	if (LIKELY(offset < in->size && in->bytes[offset] < 0x80)) {
		*out = in->bytes[in->offset++];
		return true;
	}
	for (unsigned shift = 0; shift < 64 && offset < in->size; shift += 7) {
		uint8_t byte = in->bytes[offset++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			in->offset = offset;
			*out = value;
			return true;
		}
	}
	return false;
}

/// Reads a signed LEB128 number.
MUST_CHECK static inline bool cursor_signed_varint(struct cursor *in, int64_t *out)
{
	size_t start = in->offset;
	uint64_t value;
	if (!cursor_varint(in, &value))
		return false;
	size_t bits = 7 * (in->offset - start);
	bool is_negative = in->bytes[in->offset - 1] & 0x40;
	if (bits < 64 && is_negative)
		value |= UINT64_MAX << bits;
	*out = (int64_t)value;
	return true;
}

/// Reads a number of 1 to 8 bytes, and extends its sign if it has one.
MUST_CHECK static inline bool cursor_integer(struct cursor *in, size_t size, bool is_signed,
					     uint64_t *out)
{
	uint64_t value = 0;
	if (size == 0 || size > sizeof(value) || !cursor_copy(in, size, &value))
		return false;
	if (is_signed && size < sizeof(value) && value >> (8 * size - 1))
		value |= UINT64_MAX << (8 * size);
	*out = value;
	return true;
}

/// Moves to an offset from the start.
MUST_CHECK static inline bool cursor_seek(struct cursor *in, uint64_t offset)
{
	if (offset > in->size)
		return false;
	in->offset = offset;
	return true;
}

/// Reads a terminated string. *out points into the cursor's bytes.
MUST_CHECK static inline bool cursor_string(struct cursor *in, const char **out)
{
	if (cursor_left(in) == 0)
		return false;
	const char *text = (const char *)in->bytes + in->offset;
	size_t length = strnlen(text, cursor_left(in));
	if (length == cursor_left(in))
		return false;
	in->offset += length + 1;
	*out = text;
	return true;
}
