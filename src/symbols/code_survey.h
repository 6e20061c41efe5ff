/// Cuts a module's code into stretches that each have one line and one chain of inlined calls, for
/// those who want all the code of a line, not the line of an address.
#pragma once

#include "base/string_list.h"
#include "symbols/elf_file.h"

struct code_bound {
	uint64_t elf_vaddr;
};

/// Set the first three members, and zero the rest.
struct code_survey {
	/// A unit or a Go function is passed over if none of its source files is wanted. A stretch
	/// of such code then starts with one of its addresses.
	bool (*wants_file)(void *context, const char *path);
	/// Hears where each statement starts, in order of address within a function. May be NULL.
	void (*take_statement)(void *context, const char *path, uint32_t line, uint64_t elf_vaddr);
	void *context;

	/// In rising order. A stretch goes from one to the next.
	VEC(struct code_bound) bounds;
	bool has_lines;
	/// Each function without lines is a stretch too, going by the symbol table. This is for a
	/// module that has no lines at all, or none in its main().
	bool has_whole_functions;
	/// Names the units whose lines cannot be read, each with the reason.
	string_list unreadable_units;
};

void code_survey_add(struct code_survey *survey, uint64_t elf_vaddr);
/// Puts the bounds in order, and drops repeats and those that are not in or after the file's code.
void code_survey_settle(struct code_survey *survey, const struct elf_file *file);
void code_survey_release(struct code_survey *survey);

/// What the paths of Go's own sources start with, for the caller to free: "" if they are trimmed.
/// NULL if the file has no Go code.
char *go_source_root(const struct elf_file *file);
