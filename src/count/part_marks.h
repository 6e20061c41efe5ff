/// Finds where the parts of a run that the user chose begin in a module.
#pragma once

#include "base/pattern.h"
#include "symbols/debug_file.h"
#include "wire/count_simulation.h"

/// What one --toggle-collect or --region names.
struct part {
	char *text;
	/// The one pattern for its functions, or none for --region. It notes whether it has
	/// matched.
	struct pattern_set functions;
};

typedef VEC(struct part) part_list;
typedef VEC(struct part_mark) part_mark_list;

/// The marks of a file, in rising order, with the file's own addresses as their offsets. Guard the
/// result with vec_release(). The path in `places` is not used.
part_mark_list part_marks_find(const struct elf_file *file, part_list *parts,
			       struct debug_search places);
