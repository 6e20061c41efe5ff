#include "capture/bitcode_object.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

#define BITCODE_MAGIC UINT32_C(0xdec04342)

/// A top-level block starts with one word (the abbreviation ENTER_SUBBLOCK in 2 bits, the block's
/// id in 8, its abbreviation width in 4) and its length in words: "LLVM Bitcode File Format".
enum {
	WORD_BYTES = 4,
	ENTER_SUBBLOCK = 1,
	RECORDS_BLOCK_ID = 104,
	ABBREVIATION_BITS = 2,
	RECORDS_BLOCK_START = ENTER_SUBBLOCK | RECORDS_BLOCK_ID << 2 | ABBREVIATION_BITS << 10,
};

bool bitcode_object_detect(struct cursor contents)
{
	uint32_t magic;
	return cursor_u32(&contents, &magic) && magic == BITCODE_MAGIC;
}

bool bitcode_object_detect_file(const char *path)
{
	uint8_t head[WORD_BYTES];
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && pread(fd, head, sizeof(head), 0) == sizeof(head) &&
	       bitcode_object_detect(cursor_over(head, sizeof(head)));
}

struct error *bitcode_object_add_records(const char *path, struct cursor records)
{
	AUTO(buffer_release) struct buffer contents = {0};
	struct error *err = file_read(path, &contents);
	if (err)
		return err;
	// The zero word that comes first is END_BLOCK, for tools that enter every block.
	size_t word_count = 1 + (records.size + WORD_BYTES - 1) / WORD_BYTES;
	buffer_u32(&contents, RECORDS_BLOCK_START);
	buffer_u32(&contents, (uint32_t)word_count);
	buffer_u32(&contents, 0);
	buffer_append(&contents, records.bytes, records.size);
	while (contents.size % WORD_BYTES != 0)
		buffer_u8(&contents, 0);
	return file_replace(path, contents.bytes, contents.size);
}

bool bitcode_object_records(struct cursor contents, struct cursor *out)
{
	uint32_t start, word_count;
	if (!cursor_u32(&contents, &start))
		return false;
	while (cursor_u32(&contents, &start) && cursor_u32(&contents, &word_count) &&
	       cursor_slice(&contents, (uint64_t)word_count * WORD_BYTES, out))
		if (start == RECORDS_BLOCK_START)
			return true;
	return false;
}
