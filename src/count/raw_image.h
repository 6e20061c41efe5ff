/// Reads the raw file of one process image, as wire/count.h lays it out. The program can write over
/// that file, so everything is checked: what this gives refers only to what exists.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"
#include "wire/count.h"

struct raw_thread {
	const struct count_thread *start;
	/// NULL if its slots are still in its area.
	const struct count_thread_end *end;
};

/// Start with a zeroed one. The records are in its log, and their strings are terminated.
struct raw_image {
	struct count_header header;
	struct buffer log;
	/// The program's path, or "".
	const char *program;
	VEC(const struct count_mapping *) mappings;
	VEC(const struct count_block *) blocks;
	VEC(const struct count_edge *) edges;
	VEC(const struct count_repeat *) repeats;
	VEC(const struct count_frame *) frames;
	VEC(struct raw_thread) threads;
	/// Those from COUNT_RECORD_SIMULATION up. Only their sizes are checked.
	VEC(const struct count_record *) simulation_records;
};

/// Returns false unless the engine has finished the header.
MUST_CHECK bool raw_header_read(int fd, struct count_header *out);
/// After a failure, the image has nothing that can be used.
MUST_CHECK struct error *raw_image_read(int fd, struct raw_image *image);
/// Fills the header's `slot_count` slots, with the calls that were still open closed. Returns false
/// if the thread's counts are lost.
MUST_CHECK bool raw_thread_read_slots(int fd, const struct raw_image *image,
				      const struct raw_thread *thread, uint64_t *slots);
/// The bytes of generated code, or NULL for code that is in a file.
static inline const uint8_t *raw_block_code(const struct raw_image *image,
					    const struct count_block *block)
{
	return *image->mappings.items[block->mapping]->path
		       ? NULL
		       : block->lengths + block->instruction_count;
}

void raw_image_release(struct raw_image *image);
