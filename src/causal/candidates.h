/// The lines that experiments may be made on, and where their code is. A line has one number in
/// all modules and processes, counted from 0. Code that was inlined from outside the scope belongs
/// to the line that called it. In a module without lines, each function stands in as one line.
#pragma once

#include "causal/scope.h"
#include "profile/stacks.h"
#include "symbols/symbolizer.h"

/// A line as one function has it. That of a template is in each of its instances.
struct line_copy {
	uint32_t line;
	/// Among the functions of the candidates' `lines`.
	struct function_id function;
};

/// Of a module's own addresses. `end` is exclusive.
struct line_range {
	uint64_t start;
	uint64_t end;
	struct line_copy copy;
};

/// In order of address, and apart.
typedef VEC(struct line_range) line_range_list;

struct lined_module {
	char *path;
	/// As module_build_key() gives it.
	char *build;
	line_range_list ranges;
};

/// Set the first three members, and zero the rest.
struct candidates {
	const struct scope *scope;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;

	/// Its frames are the lines. Its warnings tell of code whose lines could not be read.
	struct profile lines;
	/// From the index of a file in `files` and a line in it to its number. A function that
	/// stands in for a line is line 0 of a file of its own.
	struct string_table files;
	struct index_map by_place;
	/// Those in scope that were read.
	VEC(struct lined_module) modules;
	/// Some module had lines or symbols, in scope or not.
	bool has_read_code;
	/// The path of the last one that had neither, though it was asked for; or NULL.
	const char *stripped_module;
};

struct candidate_module {
	const struct elf_file *file;
	/// As debug_search has them.
	const char *path;
	int root_fd;
	/// It is its process's executable.
	bool is_program;
};

/// Reads a module, unless it is known, and returns the ranges of its lines in scope. They are valid
/// until the next call.
const line_range_list *candidates_add_module(struct candidates *candidates,
					     struct candidate_module module);
struct debug_search candidates_debug_search(const struct candidates *candidates,
					    struct candidate_module module);
void candidates_release(struct candidates *candidates);

size_t candidates_count(const struct candidates *candidates);
/// Defines the line, with its function and module, in another profile. Give it a copy that ran: the
/// first one names the line, and the other lines of the same definition, from then on.
struct frame_id candidates_intern(const struct candidates *candidates, struct line_copy copy,
				  struct profile *profile);
/// The other way round. NO_INDEX if the line is in no module that was read.
uint32_t candidates_find(const struct candidates *candidates, const struct profile *profile,
			 struct frame_id frame);

/// The build id, or for a file without one a hash of its code. The caller frees it.
char *module_build_key(const struct elf_file *file);
/// The line at an address, which is NO_INDEX if there is none.
struct line_copy line_ranges_find(const line_range_list *ranges, uint64_t elf_vaddr);
