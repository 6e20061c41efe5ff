/// Room for more records than fit in memory: any number of reels, which share a few megabytes and
/// then one temporary file.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

enum {
	/// No record is larger, and none lies in two blocks.
	REEL_BLOCK_BYTES = 16 * 1024
};

/// Start with a zeroed one.
struct spool {
	/// The first bytes. Those that follow are in the file.
	struct buffer memory;
	uint64_t file_bytes;
	bool has_file;
	int fd;
	/// The first failure, after which blocks read as empty.
	struct error *failure;
};

/// Hands over the first failure so far, or returns NULL.
MUST_CHECK struct error *spool_take_failure(struct spool *spool);
void spool_release(struct spool *spool);

struct reel_block {
	uint64_t offset;
	uint32_t size_bytes;
};

/// A sequence of records. Start with a zeroed one, and always use it with the same spool.
struct reel {
	VEC(struct reel_block) blocks;
	/// The block that is being written.
	struct buffer last;
};

/// Ends the block that is being written. Its records can be read only after this.
void reel_flush(struct reel *reel, struct spool *spool);
/// The same, and frees the reel's buffer.
void reel_finish(struct reel *reel, struct spool *spool);

/// Returns where to write a record of at most `size_bytes`. Give its end to reel_end_record().
static inline uint8_t *reel_begin_record(struct reel *reel, struct spool *spool, size_t size_bytes)
{
	struct buffer *last = &reel->last;
	if (!LIKELY(last->size + size_bytes <= REEL_BLOCK_BYTES))
		reel_flush(reel, spool);
	return LIKELY(last->size + size_bytes <= last->capacity) ? last->bytes + last->size
								 : buffer_reserve(last, size_bytes);
}

static inline void reel_end_record(struct reel *reel, const uint8_t *end)
{
	reel->last.size = end - reel->last.bytes;
}

/// The place of the record that was just begun.
static inline uint64_t reel_position(const struct reel *reel)
{
	return reel->blocks.count * REEL_BLOCK_BYTES + reel->last.size;
}

/// Overwrites bytes within an earlier record.
void reel_patch(struct reel *reel, struct spool *spool, uint64_t position, const void *bytes,
		size_t size_bytes);
/// The result is valid until `storage` changes.
struct cursor reel_read_block(const struct reel *reel, struct spool *spool, size_t block,
			      struct buffer *storage);
void reel_release(struct reel *reel);

/// Reads a varint of a block without any check, as this process wrote it.
static inline uint64_t reel_take_varint(const uint8_t **next)
{
	uint64_t value = *(*next)++;
	if (LIKELY(value < 0x80))
		return value;
	value &= 0x7f;
	for (unsigned shift = 7;; shift += 7) {
		uint8_t byte = *(*next)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}
