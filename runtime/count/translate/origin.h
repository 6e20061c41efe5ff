/// Where code comes from: a mapping, and what its file says about it. All of it needs the lock.
#pragma once

#include "engine.h"
#include "translate/entries.h"

struct block;

struct origin {
	struct code_region region;
	/// Of its struct count_mapping.
	uint32_t number;
	/// The code is a file's, and cannot be written. Its translations rely on their neighbours,
	/// so they are all forgotten together.
	bool is_stable;
	const struct entries *entries;
	/// The roots of a stable origin's trees.
	struct block *roots;
	struct origin *next;
};

/// Returns NULL if the program may not execute `address`. An origin is never freed.
struct origin *origin_find(uint64_t address);
/// Returns an origin that overlaps the range, which origin_find() then no longer knows, or NULL.
struct origin *origin_take(uint64_t start, uint64_t end);

bool origin_starts_function(const struct origin *origin, uint64_t address);
/// True in a stable origin whose file has a .text section, for the code that is not in that.
bool origin_is_outside_text(const struct origin *origin, uint64_t address);
/// Whether a jump counts as a call. The rule is Callgrind's.
bool origin_jump_is_call(const struct origin *from, uint64_t from_address, const struct origin *to,
			 uint64_t to_address);

/// Writes "FILE+0xOFFSET" or "generated code", for a message.
void origin_describe(const struct origin *origin, uint64_t address, char *text, size_t size_bytes);
