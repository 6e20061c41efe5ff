/// Where the parts of a run begin and end: the functions and the regions that the user named.
#pragma once

#include "simulate/simulator.h"

/// By the slot of a struct count_open_call: whether its function belongs to a part. It is NULL if
/// there are no parts.
extern bool *part_frames;

void parts_init(void);

/// Returns the parts that a call of this new root belongs to. For the first root of a mapping, it
/// asks hotseat about the module. It needs the lock.
uint64_t parts_note_root(const struct block *root);

/// Counts a call of a function of `parts`, by the edge with this slot, before it is opened.
void parts_note_call(struct simulator *simulator, uint64_t parts, uint32_t slot);

static inline bool parts_have_frame(uint32_t frame_slot)
{
	return part_frames && part_frames[frame_slot];
}

/// Appends a struct count_name to the raw file. It needs the lock.
void parts_record_name(enum simulation_record_kind kind, const char *name);
