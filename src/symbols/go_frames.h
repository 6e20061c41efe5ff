/// Functions, lines and inlined calls of Go code, from the table that its runtime uses for
/// tracebacks. It is quicker to read than DWARF, and stripping leaves it in place.
#pragma once

#include "base/vec.h"
#include "symbols/code_survey.h"
#include "symbols/go_table.h"

/// Strings are valid as long as the table is.
struct go_frame {
	const char *name;
	/// 0 before Go 1.20.
	uint32_t start_line;
	/// "" and 0 if unknown.
	const char *file;
	uint32_t line;
};

typedef VEC(struct go_frame) go_frame_list;

struct go_frames {
	struct go_table table;
	/// From the address that the data of functions count from. Empty if that is not known.
	struct cursor function_data;
	/// Some inlined calls could not be read, so their function was given without a line.
	bool has_lost_calls;
};

/// Returns false if the file has no Go code. The result borrows `file`, and needs no release.
bool go_frames_open(const struct elf_file *file, struct go_frames *out);
/// Replaces *frames with the functions at an address, innermost first. Returns false if it is not
/// in a Go function.
bool go_frames_find(struct go_frames *go, uint64_t elf_vaddr, go_frame_list *frames);
/// Adds the bounds of all lines and inlined calls.
void go_frames_survey(const struct go_frames *go, struct code_survey *survey);

/// The name as tracebacks have it, with "[...]" for type arguments. The caller frees it.
char *go_readable_name(const char *name);
