/// All that is needed to read an instrumented image from outside. It is stored in a section of the
/// image's file, or of BINARY.inst.
#pragma once

#include "accel/image.h"
#include "accel/rewriting/bolt_tables.h"
#include "base/buffer.h"

#define COUNTER_MAP_SECTION ".hotseat.counters"

/// Stored as it is.
struct counter_places {
	/// Of the executable that was instrumented.
	uint64_t origin_identity;
	/// A word of the image, whose value tells it from any other.
	uint64_t token_elf_vaddr;
	uint64_t token;
	uint64_t counters_elf_vaddr;
	uint64_t recorder_elf_vaddr;
	uint64_t call_slots_elf_vaddr;
	uint64_t call_slot_count;
};

struct counter_map {
	struct counter_places places;
	/// Where that executable was.
	const char *origin_path;
	/// As in the image.
	VEC(struct image_entry) entries;
	struct bolt_tables tables;
	/// The stored form, which the rest borrows from.
	struct buffer bytes;
};

void counter_map_encode(const struct counter_places *places, const char *origin_path,
			const struct code_image *image, struct cursor bolt_note,
			struct buffer *out);
/// For these two, `out` starts zeroed, and is to be released even on failure.
MUST_CHECK struct error *counter_map_decode(struct cursor stored, struct counter_map *out);
MUST_CHECK struct error *counter_map_load(const char *elf_path, struct counter_map *out);
void counter_map_release(struct counter_map *map);

/// The entry of the function whose old address this is, or NULL.
const struct image_entry *counter_map_entry(const struct counter_map *map, uint64_t old_elf_vaddr);
