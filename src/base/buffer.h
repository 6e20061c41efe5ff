/// A growable run of bytes: text being composed, or binary data that a cursor will read back.
/// A zeroed buffer is empty. Numbers are little-endian.
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum {
	VARINT_MAX_BYTES = 10
};

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/// Makes room for `extra` more bytes and returns where they go. The caller advances `size`.
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_u8(struct buffer *buffer, uint8_t value);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_varint(struct buffer *buffer, uint64_t value);
/// Appends the string with its terminator, as cursor_string() reads it.
void buffer_string(struct buffer *buffer, const char *text);
/// Appends text without a terminator.
void buffer_puts(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
/// The contents as a string, valid until the buffer changes.
const char *buffer_text(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

/// Adds `size` bytes, and returns them for the caller to fill.
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
	if (!LIKELY(buffer->size + size <= buffer->capacity))
		buffer_reserve(buffer, size);
	buffer->size += size;
	return buffer->bytes + buffer->size - size;
}

/// Writes an unsigned LEB128 number and returns the end of it.
static inline uint8_t *varint_encode(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}
