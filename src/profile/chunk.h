/// The container of a profile file: checksummed chunks, each a table of compressed columns.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/format.h"

/// Each checksum starts from the one before, so chunks cannot be dropped, moved or mixed unseen.
uint64_t chunk_checksum(uint64_t previous, uint32_t type, const void *payload, size_t size);

/// What a column holds, which decides how hard to look for repeats.
enum column_content {
	CONTENT_TEXT,
	/// Short repeats are not worth the time, long ones are.
	CONTENT_PATTERNS,
	/// Some bytes are more frequent than others, but runs of them do not recur.
	CONTENT_NOISE,
};

/// Composes chunks in memory. Start with a zeroed one.
struct chunk_builder {
	/// The finished chunks. The owner takes them away between chunks, by setting the size to 0.
	struct buffer out;
	size_t chunk_start;
	uint64_t checksum;
	struct buffer packed;
	struct ZSTD_CCtx_s *compressor;
};

void chunk_begin(struct chunk_builder *builder, uint32_t type, size_t row_count);
void chunk_add_column(struct chunk_builder *builder, uint32_t tag, enum column_content content,
		      const struct buffer *column);
void chunk_end(struct chunk_builder *builder);
void chunk_builder_release(struct chunk_builder *builder);

enum {
	/// Columns with this tag or a higher one are from a later version, and are skipped.
	COLUMN_TAG_LIMIT = 10
};

/// A chunk's payload, unpacked. Start with a zeroed one, and use it for one chunk after another.
struct chunk_table {
	uint64_t row_count;
	/// By tag. A column that is absent is empty.
	struct cursor columns[COLUMN_TAG_LIMIT];
	struct buffer storage[COLUMN_TAG_LIMIT];
	struct ZSTD_DCtx_s *decompressor;
};

/// Returns false if the payload is malformed. The columns may point into it.
MUST_CHECK bool chunk_table_unpack(struct chunk_table *table, struct cursor payload);
void chunk_table_release(struct chunk_table *table);
