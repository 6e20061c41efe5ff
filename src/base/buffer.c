#include "base/buffer.h"

#include <string.h>

#include "base/vec.h"

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (!buffer->bytes || extra > buffer->capacity - buffer->size) {
		buffer->capacity = vec_next_capacity(buffer->capacity, buffer->size + extra);
		buffer->bytes = memory_resize(buffer->bytes, buffer->capacity, 1);
	}
	return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size == 0)
		return;
	memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer_u8(struct buffer *buffer, uint8_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u32(struct buffer *buffer, uint32_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u64(struct buffer *buffer, uint64_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t *start = buffer_reserve(buffer, VARINT_MAX_BYTES);
	buffer->size += varint_encode(start, value) - start;
}

void buffer_string(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text) + 1);
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);
	buffer_puts(buffer, text);
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return (const char *)buffer->bytes;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}
