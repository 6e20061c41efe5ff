/// Where the functions of an ELF file begin, which tells a tail call from a jump.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct offset_range {
	uint64_t start;
	uint64_t end;
};

/// All places are offsets in the file. A zeroed one is that of a file without sections.
struct entries {
	struct offset_range text;
	struct offset_range plt;
	/// A bit for each byte of `text`.
	uint8_t *bits;
};

/// Reads the symbols of a file in memory, and those of its debug file if that is installed under
/// its build id. What is corrupt is left out. The caller frees `bits`.
struct entries entries_read(const uint8_t *file, size_t size_bytes);
bool entries_has(const struct entries *entries, uint64_t file_offset);

static inline bool offset_range_has(struct offset_range range, uint64_t offset)
{
	return offset >= range.start && offset < range.end;
}
