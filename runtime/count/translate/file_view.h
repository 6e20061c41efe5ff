/// A whole file, mapped for a moment without keeping a descriptor.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Zeroed if the file could not be read.
struct file_view {
	const uint8_t *bytes;
	size_t size_bytes;
	uint64_t modified_ns;
};

struct file_view file_view_open(const char *path);
void file_view_close(struct file_view view);
