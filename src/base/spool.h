/// Room for more records than fit in memory: any number of tapes, which share a few megabytes and
/// then one temporary file.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

enum {
	/// No record is larger, and none lies in two blocks.
	TAPE_BLOCK_BYTES = 16 * 1024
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

struct tape_block {
	uint64_t offset;
	uint32_t size_bytes;
};

/// A sequence of records. Start with a zeroed one, and always use it with the same spool.
struct tape {
	VEC(struct tape_block) blocks;
	/// The block that is being written.
	struct buffer last;
};

/// Ends the block that is being written. Its records can be read only after this.
void tape_flush(struct tape *tape, struct spool *spool);
/// The same, and frees the tape's buffer.
void tape_finish(struct tape *tape, struct spool *spool);

/// Returns where to write a record of at most `size_bytes`. Give its end to tape_end_record().
static inline uint8_t *tape_begin_record(struct tape *tape, struct spool *spool, size_t size_bytes)
{
	struct buffer *last = &tape->last;
	if (!LIKELY(last->size + size_bytes <= TAPE_BLOCK_BYTES))
		tape_flush(tape, spool);
	return LIKELY(last->size + size_bytes <= last->capacity) ? last->bytes + last->size
								 : buffer_reserve(last, size_bytes);
}

static inline void tape_end_record(struct tape *tape, const uint8_t *end)
{
	tape->last.size = end - tape->last.bytes;
}

/// The place of the record that was just begun.
static inline uint64_t tape_position(const struct tape *tape)
{
	return tape->blocks.count * TAPE_BLOCK_BYTES + tape->last.size;
}

/// Overwrites bytes within an earlier record.
void tape_patch(struct tape *tape, struct spool *spool, uint64_t position, const void *bytes,
		size_t size_bytes);
/// The result is valid until `storage` changes.
struct cursor tape_read_block(const struct tape *tape, struct spool *spool, size_t block,
			      struct buffer *storage);
void tape_release(struct tape *tape);
