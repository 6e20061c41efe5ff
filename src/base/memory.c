#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	HUGE_PAGE_BYTES = 2 << 20,
	/// Address space only. The heap goes on beyond it, in small pages.
	PREPARED_HEAP_BYTES = 128 << 20,
	/// The most that the C library accepts.
	LEAST_MAPPED_BLOCK_BYTES = 32 << 20,
	USUAL_HEAP_STEP_BYTES = 128 << 10,
};

void memory_prepare_heap(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * PREPARED_HEAP_BYTES);

	char *start = sbrk(0);
	mallopt(M_TOP_PAD, PREPARED_HEAP_BYTES);
	void *volatile block = malloc(HUGE_PAGE_BYTES / 4);
	free(block);
	mallopt(M_TOP_PAD, USUAL_HEAP_STEP_BYTES);
	char *end = sbrk(0);

	// A command that needs little memory should not pay for clearing a huge page.
	start += HUGE_PAGE_BYTES / 2;
	start += -(uintptr_t)start % HUGE_PAGE_BYTES;
	if (start < end)
		madvise(start, end - start, MADV_HUGEPAGE);
}

void memory_will_fill(void *block, size_t size_bytes)
{
	// Whole pages around it, so that the mapping of a large block stays one, and can be
	// resized.
	size_t lead = (uintptr_t)block % (size_t)getpagesize();
	if (size_bytes >= 2 * (size_t)HUGE_PAGE_BYTES)
		madvise((char *)block - lead, lead + size_bytes, MADV_HUGEPAGE);
}

static int failure_status;

void memory_fail_with(int exit_status)
{
	failure_status = exit_status;
}

static void *checked(void *block)
{
	if (!block) {
		fputs("hotseat: error: out of memory\n  hint: free some memory, or raise `ulimit -v`\n",
		      stderr);
		if (failure_status)
			_exit(failure_status);
		abort();
	}
	return block;
}

void *memory_new(size_t count, size_t item_bytes)
{
	return checked(calloc(count ? count : 1, item_bytes));
}

void *memory_resize(void *block, size_t count, size_t item_bytes)
{
	block = checked(reallocarray(block, count ? count : 1, item_bytes));
	// It is outside the prepared heap, and has grown so large by being filled.
	if (count * item_bytes >= LEAST_MAPPED_BLOCK_BYTES)
		memory_will_fill(block, count * item_bytes);
	return block;
}

char *string_copy(const char *text)
{
	return checked(strdup(text));
}

char *string_copy_prefix(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	return text;
}

char *string_vformat(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	return checked(text);
}
