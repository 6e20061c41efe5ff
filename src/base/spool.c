#include "base/spool.h"

#include <unistd.h>

#include "base/file.h"

enum {
	MEMORY_BYTES = 16 << 20
};

static void note_failure(struct spool *spool, struct error *err)
{
	if (spool->failure)
		error_free(err);
	else
		spool->failure = err;
}

static void note_failed_transfer(struct spool *spool)
{
	note_failure(spool, error_hint(error_errno("cannot use a temporary file"),
				       "set TMPDIR to a folder with more room"));
}

static void open_file(struct spool *spool)
{
	struct error *err = scratch_file_new(&spool->fd);
	spool->has_file = !err;
	if (err)
		note_failure(spool, err);
}

/// Returns the offset of the bytes.
static uint64_t spool_append(struct spool *spool, const struct buffer *bytes)
{
	if (spool->file_bytes == 0 && spool->memory.size + bytes->size <= MEMORY_BYTES) {
		buffer_append(&spool->memory, bytes->bytes, bytes->size);
		return spool->memory.size - bytes->size;
	}
	if (!spool->has_file && !spool->failure)
		open_file(spool);
	if (!spool->failure && !fd_write_all(spool->fd, bytes->bytes, bytes->size))
		note_failed_transfer(spool);
	spool->file_bytes += bytes->size;
	return MEMORY_BYTES + spool->file_bytes - bytes->size;
}

struct error *spool_take_failure(struct spool *spool)
{
	return TAKE(spool->failure);
}

void spool_release(struct spool *spool)
{
	buffer_release(&spool->memory);
	if (spool->has_file)
		close(spool->fd);
	error_free(spool->failure);
}

void reel_flush(struct reel *reel, struct spool *spool)
{
	if (reel->last.size == 0)
		return;
	VEC_PUSH(&reel->blocks,
		 (struct reel_block){spool_append(spool, &reel->last), reel->last.size});
	reel->last.size = 0;
}

void reel_finish(struct reel *reel, struct spool *spool)
{
	reel_flush(reel, spool);
	buffer_release(&reel->last);
	reel->last = (struct buffer){0};
}

void reel_patch(struct reel *reel, struct spool *spool, uint64_t position, const void *bytes,
		size_t size_bytes)
{
	size_t block = position / REEL_BLOCK_BYTES;
	uint64_t offset = position % REEL_BLOCK_BYTES;
	if (block == reel->blocks.count) {
		memcpy(reel->last.bytes + offset, bytes, size_bytes);
		return;
	}
	offset += reel->blocks.items[block].offset;
	if (offset < MEMORY_BYTES)
		memcpy(spool->memory.bytes + offset, bytes, size_bytes);
	else if (!spool->failure && pwrite(spool->fd, bytes, size_bytes,
					   (off_t)(offset - MEMORY_BYTES)) != (ssize_t)size_bytes)
		note_failed_transfer(spool);
}

struct cursor reel_read_block(const struct reel *reel, struct spool *spool, size_t block,
			      struct buffer *storage)
{
	struct reel_block place = reel->blocks.items[block];
	if (spool->failure)
		return (struct cursor){0};
	storage->size = 0;
	uint8_t *bytes = buffer_reserve(storage, place.size_bytes);
	if (place.offset < MEMORY_BYTES) {
		memcpy(bytes, spool->memory.bytes + place.offset, place.size_bytes);
	} else if (pread(spool->fd, bytes, place.size_bytes,
			 (off_t)(place.offset - MEMORY_BYTES)) != (ssize_t)place.size_bytes) {
		note_failed_transfer(spool);
		return (struct cursor){0};
	}
	return cursor_over(bytes, place.size_bytes);
}

void reel_release(struct reel *reel)
{
	vec_release(&reel->blocks);
	buffer_release(&reel->last);
}
