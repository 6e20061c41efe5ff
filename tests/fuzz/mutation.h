/// Random bytes would never pass a profile's checksums, so the input of its fuzz targets is a list
/// of changes to a valid file, whose checksums are then mended. Four bytes make a change: a
/// position, and what to do there.
#pragma once

#include "profile/chunk.h"

static inline void apply_changes(struct buffer *file, struct cursor changes)
{
	for (uint32_t change; cursor_u32(&changes, &change);) {
		size_t position = (change & UINT16_MAX) % file->size;
		uint8_t value = change >> 16;
		uint8_t operation = change >> 24;
		if (operation < 128)
			file->bytes[position] = value;
		else if (operation < 255)
			file->bytes[position] ^= 1 << value % 8;
		else
			file->size = position + 1;
	}
}

static inline void mend_checksums(struct buffer *file)
{
	struct cursor in = cursor_over(file->bytes, file->size);
	struct cursor payload;
	struct chunk_header header;
	uint64_t checksum = 0;
	if (!cursor_slice(&in, FORMAT_HEADER_BYTES, &payload))
		return;
	for (size_t start = in.offset; cursor_copy(&in, sizeof(header), &header) &&
				       cursor_slice(&in, header.size_bytes, &payload);
	     start = in.offset) {
		header.checksum = checksum =
			chunk_checksum(checksum, header.type, payload.bytes, payload.size);
		memcpy(file->bytes + start, &header, sizeof(header));
	}
}

/// The two ends of the valid file that the changes are applied to.
static inline void begin_file(struct chunk_builder *file)
{
	buffer_puts(&file->out, FORMAT_MAGIC);
	buffer_u32(&file->out, FORMAT_VERSION);
}

static inline void end_file(struct chunk_builder *file)
{
	chunk_begin(file, CHUNK_END, 0);
	chunk_end(file);
}
