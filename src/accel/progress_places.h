/// Finds where a running program's progress can be counted: its annotations, or a function.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct point_place {
	/// Of its struct hotseat_point.
	uint64_t runtime_addr;
	char *name;
	/// It serves many names, as Fortran's do, and only the visits under this one count.
	bool is_narrowed;
};

struct function_place {
	uint64_t runtime_addr;
	/// An instruction that runs exactly as often as the entry, and is better for a breakpoint.
	uint64_t watched_runtime_addr;
	/// The breakpoint shares its cache line with a loop, which it may slow.
	bool is_beside_loop;
};

/// At most one of the lists has anything. A zeroed one has nothing to count.
struct progress_places {
	VEC(struct point_place) points;
	/// The function and its clones.
	VEC(struct function_place) functions;
	bool are_functions_in_executable;
	/// The name that was asked for, or NULL.
	char *wanted;
	/// Some points were left out, as another hotseat command is listening to them.
	bool has_taken_points;
};

/// `wanted` names a point or a function, in the executable or a library, and it is an error if
/// there is none. NULL stands for all progress points, or failing those the ends of all regions.
MUST_CHECK struct error *progress_places_find(pid_t pid, const char *wanted,
					      struct progress_places *out);
void progress_places_release(struct progress_places *places);

struct elf_file;

/// Chooses where to watch the function that starts at `elf_vaddr`.
struct function_place function_place_choose(const struct elf_file *file, uint64_t elf_vaddr,
					    uint64_t load_bias);
