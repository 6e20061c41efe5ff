/// Moves a breakpoint away from busy code. A processor may run everything in a breakpoint's cache
/// line several times slower, hit or not, which would make that code look worth speeding up.
#pragma once

#include "symbols/unwinder.h"

/// A zeroed one is empty.
struct stand_ins {
	/// Instructions that together run exactly as often as the one they stand for.
	address_list places;
	/// Those in their cache lines that may run far more often: in inner loops, or in other
	/// functions. Calls are left out.
	address_list neighbours;
	/// Some of the neighbours are in a loop.
	bool has_looping_neighbour;
};

/// Finds the places with the fewest such neighbours: the instruction itself, another that is on the
/// same path, or for a function's first one, all its calls. There are at most `most_places`.
struct stand_ins stand_ins_find(const struct elf_file *file, uint64_t elf_vaddr,
				size_t most_places);
void stand_ins_release(struct stand_ins *stand_ins);
