/// The regions that the processes of a trace have defined. They add to it without a lock, and the
/// collector reads an entry when it first meets its id in a ring.
#pragma once

#include <stdatomic.h>

#include "wire/trace_region.h"

enum {
	/// Twice the number of regions, so a search always ends at a free place.
	REGION_HASH_SIZE = 2 * MAX_REGIONS,
	REGION_NAMES_BYTES = 1 << 21,
	/// A longer name is cut.
	MAX_REGION_NAME_BYTES = 1024,
	/// The threads of a team count in this many places, so as not to fight over one.
	REGION_COUNT_STRIPES = 8,
};

struct wire_region {
	/// If not 0, the region has no name, and is known by this code in a module of the profile.
	uint64_t elf_vaddr;
	uint32_t profile_module;
	uint32_t name_offset;
	uint32_t name_bytes;
	uint32_t kind;
	/// Set by the collector: the region is to be counted only.
	_Atomic uint8_t muted;
};

struct region_directory {
	_Atomic uint32_t last_id;
	/// A region was refused for lack of room.
	_Atomic uint8_t overflowed;
	/// How much of `names` is taken.
	_Atomic uint64_t name_bytes;
	/// Ids, by open addressing. They never change.
	_Atomic uint32_t hash[REGION_HASH_SIZE];
	/// By id.
	struct wire_region entries[MAX_REGIONS];
	/// By stripe and id: times that it was opened and left no events. They are apart from the
	/// entries, which every thread reads.
	_Atomic uint64_t untimed_calls[REGION_COUNT_STRIPES][MAX_REGIONS];
	/// By id, for a parallel region: how many runs those were part of.
	_Atomic uint64_t untimed_runs[MAX_REGIONS];
	/// By id, for a function of MPI: polls that one of its regions stands for as well.
	_Atomic uint64_t merged_calls[MAX_REGIONS];
	char names[REGION_NAMES_BYTES];
};
