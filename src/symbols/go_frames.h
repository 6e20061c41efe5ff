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

struct go_value {
	uint64_t end;
	int32_t value;
};

typedef VEC(struct go_value) go_value_list;

/// A function's tables can only be read from their start, so those of the last one are kept.
struct go_decoded_function {
	uint64_t start;
	/// 0 until one has been read.
	uint64_t end;
	go_value_list files;
	go_value_list lines;
	go_value_list call_indices;
};

struct go_frames {
	struct go_table table;
	/// From the address that the data of functions count from. Empty if that is not known.
	struct cursor function_data;
	/// Some inlined calls could not be read, so their function was given without a line.
	bool has_lost_calls;
	struct go_decoded_function decoded;
};

/// Returns false if the file has no Go code. The result borrows `file`.
bool go_frames_open(const struct elf_file *file, struct go_frames *out);
void go_frames_release(struct go_frames *go);
/// Replaces *frames with the functions at an address, innermost first. Returns false if it is not
/// in a Go function.
bool go_frames_find(struct go_frames *go, uint64_t elf_vaddr, go_frame_list *frames);
/// Adds the bounds of all lines and inlined calls.
void go_frames_survey(struct go_frames *go, struct code_survey *survey);
