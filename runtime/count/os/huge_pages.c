#include "huge_pages.h"

#include "kernel.h"

enum {
	/// A block of this size holds a huge page, wherever it starts.
	LEAST_BLOCK_BYTES = 4 << 20,
	ALLOWANCE_BYTES = 128 << 20,
};

static struct {
	uint64_t start;
	uint64_t size_bytes;
} blocks[ALLOWANCE_BYTES / LEAST_BLOCK_BYTES];
static size_t block_count;
static uint64_t bytes_left = ALLOWANCE_BYTES;

void huge_pages_offer(uint64_t start, uint64_t size_bytes, int protection, int flags)
{
	// Any other flag tells of a stack, a sparse block, or a part of another mapping.
	if (flags != (MAP_PRIVATE | MAP_ANONYMOUS) || protection != (PROT_READ | PROT_WRITE) ||
	    size_bytes < LEAST_BLOCK_BYTES || size_bytes > bytes_left)
		return;
	// Always the whole: advice on a part would split the mapping, and mremap() would fail.
	if (KERNEL_CALL(SYS_madvise, start, size_bytes, MADV_HUGEPAGE) != 0)
		return;
	bytes_left -= size_bytes;
	blocks[block_count].start = start;
	blocks[block_count++].size_bytes = size_bytes;
}

void huge_pages_note_growth(uint64_t old_start, uint64_t start, uint64_t size_bytes)
{
	for (size_t i = 0; i < block_count; i++) {
		if (old_start - blocks[i].start < blocks[i].size_bytes) {
			KERNEL_CALL(SYS_madvise, start, size_bytes, MADV_NOHUGEPAGE);
			blocks[i].size_bytes = 0;
		}
	}
}
