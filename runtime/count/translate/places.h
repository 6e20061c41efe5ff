/// What the translator knows of each address at which a block starts. It needs the lock.
#pragma once

#include "translate/block.h"

struct place {
	/// The tree that starts here, if any.
	struct block *root;
	/// The struct count_open_call for calls to here, or 0.
	uint32_t frame_slot;
	/// How many blocks with a parent start here.
	uint8_t copies;
	/// For place_at().
	uint8_t low_address;
	uint32_t next;
};

/// A place is never freed, and does not move.
struct place *place_at(uint64_t address);
/// Defines the frame if there is none.
uint32_t place_frame_slot(struct place *place);

/// Where a thread is going.
struct destination {
	uint64_t address;
	struct place *place;
	/// NULL if the address is not executable.
	struct origin *origin;
	/// Only read if the place has no root.
	struct instruction first;
};

/// Returns false if the instruction at `address` faults or is refused.
bool destination_find(uint64_t address, struct destination *out);
bool destination_flags_are_live(const struct destination *destination);
/// Translates the tree's root if there is none. Pass destination_flags_are_live().
struct block *destination_root(struct destination *destination, bool flags_are_live);
