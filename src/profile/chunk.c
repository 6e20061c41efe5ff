#include "profile/chunk.h"

#include <xxhash.h>
// For the name of ZSTD_c_literalCompressionMode. A library that refuses it only compresses less.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
	/// A shorter column cannot win back the header of a zstd frame.
	MIN_COMPRESSED_BYTES = 32,
	/// zstd's negative levels search for repeats at every Nth byte only.
	PATTERN_LEVEL = -8,
	NOISE_LEVEL = -4096,
	LONG_MATCH_BYTES = 7,
};

uint64_t chunk_checksum(uint64_t previous, uint32_t type, const void *payload, size_t size)
{
	return XXH3_64bits_withSeed(payload, size, previous + type);
}

void chunk_begin(struct chunk_builder *builder, uint32_t type, size_t row_count)
{
	struct chunk_header header = {.type = type};
	builder->chunk_start = builder->out.size;
	buffer_append(&builder->out, &header, sizeof(header));
	buffer_varint(&builder->out, row_count);
}

static void tune_compressor(ZSTD_CCtx *compressor, enum column_content content)
{
	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
	if (content == CONTENT_TEXT)
		return;
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel,
			       content == CONTENT_NOISE ? NOISE_LEVEL : PATTERN_LEVEL);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, LONG_MATCH_BYTES);
	// Negative levels would turn off the entropy coder, which is the part that pays here.
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
}

/// Fills `builder->packed`, or returns false if the column is better stored as it is.
static bool compress(struct chunk_builder *builder, enum column_content content,
		     const struct buffer *column)
{
	if (!builder->compressor)
		builder->compressor = ZSTD_createCCtx();
	if (!builder->compressor || column->size < MIN_COMPRESSED_BYTES)
		return false;
	tune_compressor(builder->compressor, content);

	size_t room = ZSTD_compressBound(column->size);
	builder->packed.size = 0;
	size_t size = ZSTD_compress2(builder->compressor, buffer_reserve(&builder->packed, room),
				     room, column->bytes, column->size);
	if (ZSTD_isError(size) || size >= column->size)
		return false;
	builder->packed.size = size;
	return true;
}

void chunk_add_column(struct chunk_builder *builder, uint32_t tag, enum column_content content,
		      const struct buffer *column)
{
	if (column->size == 0)
		return;
	bool compressed = compress(builder, content, column);
	const struct buffer *stored = compressed ? &builder->packed : column;
	buffer_varint(&builder->out, tag);
	buffer_u8(&builder->out, compressed ? CODEC_ZSTD : CODEC_RAW);
	buffer_varint(&builder->out, stored->size);
	buffer_append(&builder->out, stored->bytes, stored->size);
}

void chunk_end(struct chunk_builder *builder)
{
	struct chunk_header header;
	uint8_t *start = builder->out.bytes + builder->chunk_start;
	memcpy(&header, start, sizeof(header));
	header.size_bytes = builder->out.size - builder->chunk_start - sizeof(header);
	header.checksum = chunk_checksum(builder->checksum, header.type, start + sizeof(header),
					 header.size_bytes);
	memcpy(start, &header, sizeof(header));
	builder->checksum = header.checksum;
}

void chunk_builder_release(struct chunk_builder *builder)
{
	buffer_release(&builder->out);
	buffer_release(&builder->packed);
	ZSTD_freeCCtx(builder->compressor);
}

static bool decompress(struct chunk_table *table, size_t tag, struct cursor stored)
{
	// The values for an unknown size and for a bad frame are above the limit too.
	unsigned long long size = ZSTD_getFrameContentSize(stored.bytes, stored.size);
	if (!table->decompressor)
		table->decompressor = ZSTD_createDCtx();
	if (!table->decompressor || size > MAX_CHUNK_BYTES)
		return false;
	uint8_t *bytes = buffer_reserve(&table->storage[tag], size);
	if (ZSTD_decompressDCtx(table->decompressor, bytes, size, stored.bytes, stored.size) !=
	    size)
		return false;
	table->columns[tag] = cursor_over(bytes, size);
	return true;
}

bool chunk_table_unpack(struct chunk_table *table, struct cursor payload)
{
	memset(table->columns, 0, sizeof(table->columns));
	if (!cursor_varint(&payload, &table->row_count))
		return false;
	while (cursor_left(&payload)) {
		uint64_t tag;
		uint8_t codec;
		uint64_t size;
		struct cursor stored;
		if (!cursor_varint(&payload, &tag) || !cursor_u8(&payload, &codec) ||
		    !cursor_varint(&payload, &size) || !cursor_slice(&payload, size, &stored))
			return false;
		if (tag >= COLUMN_TAG_LIMIT)
			continue;
		if (codec == CODEC_RAW)
			table->columns[tag] = stored;
		else if (codec != CODEC_ZSTD || !decompress(table, tag, stored))
			return false;
	}
	return true;
}

void chunk_table_release(struct chunk_table *table)
{
	for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++)
		buffer_release(&table->storage[tag]);
	ZSTD_freeDCtx(table->decompressor);
}
