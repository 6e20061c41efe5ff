/// Every byte that differs between a redirected program and a restored one. It is stored before the
/// first of them changes. How far a change got is never stored, but read from the process.
#pragma once

#include "accel/image.h"
#include "accel/live/family.h"

enum site_kind {
	/// An old entry, which jumps to the new one while the program is redirected.
	SITE_ENTRY,
	/// A word of a virtual table, which then holds the new entry.
	SITE_SLOT,
	/// A new entry, which jumps to the old one while it is not. Threads that stay in a loop of
	/// the new code thus call the old.
	SITE_RETURN,
	SITE_KIND_COUNT,
};

/// It lies within one page, so that it is written whole or not at all.
struct patch_site {
	uint64_t runtime_addr;
	/// The bytes, as little-endian numbers.
	uint64_t original;
	uint64_t patched;
};

typedef VEC(struct patch_site) patch_site_list;

/// A zeroed set is empty.
struct patch_set {
	uint8_t family_secret[FAMILY_SECRET_BYTES];
	struct image_mark mark;
	/// Each in rising order.
	patch_site_list sites[SITE_KIND_COUNT];
};

static inline size_t site_bytes(enum site_kind kind)
{
	return kind == SITE_SLOT ? sizeof(uint64_t) : IMAGE_JUMP_BYTES;
}

struct patch_source {
	const struct code_image *image;
	const struct elf_file *image_file;
	const struct elf_file *executable;
	uint64_t load_bias;
	/// Of a process whose code is the original.
	int memory;
};

/// Fills the sites of an empty set.
MUST_CHECK struct error *patch_set_build(const struct patch_source *source, struct patch_set *out);
void patch_set_encode(const struct patch_set *set, struct buffer *out);
/// Fills an empty set. Returns false if the bytes are damaged.
MUST_CHECK bool patch_set_decode(struct cursor in, struct patch_set *out);
void patch_set_release(struct patch_set *set);
