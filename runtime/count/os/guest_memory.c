#include "guest_memory.h"

#include "engine.h"
#include "layout.h"
#include "switch.h"

#include <errno.h>
#include <string.h>

bool guest_read(void *to, uint64_t address, size_t size_bytes)
{
	return switch_copy(to, (const void *)address, size_bytes);
}

bool guest_write(uint64_t address, const void *from, size_t size_bytes)
{
	return switch_copy((void *)address, from, size_bytes);
}

long guest_read_string(char *to, uint64_t address, size_t capacity)
{
	enum {
		PIECE_BYTES = 256
	};
	// Aligned pieces, as the page after the string's end may be missing.
	for (size_t done = 0; done < capacity;) {
		size_t size = PIECE_BYTES - (address + done) % PIECE_BYTES;
		if (size > capacity - done)
			size = capacity - done;
		if (!guest_read(to + done, address + done, size))
			return -EFAULT;
		const char *end = memchr(to + done, '\0', size);
		if (end)
			return end - to;
		done += size;
	}
	return -ENAMETOOLONG;
}
