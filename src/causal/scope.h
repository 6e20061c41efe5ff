/// Which modules and source files experiments are made on.
#pragma once

#include "base/pattern.h"
#include "profile/profile.h"

/// As a pattern for modules: the executable of every process.
#define SCOPE_MAIN "MAIN"

/// In a pattern, `%` stands for any text. It must match a whole path, or all of it after a slash.
/// A zeroed scope is the project's own code.
struct scope {
	/// If empty: executables, and the libraries that are not the system's.
	string_list binaries;
	/// If empty: all but the sources of the system, the toolchains and packaged dependencies.
	string_list sources;
};

bool scope_pattern_matches(const char *pattern, const char *path);
bool scope_has_module(const struct scope *scope, const char *path, bool is_program);
/// `go_root` is what the paths of Go's own sources start with in this module: "" if they were
/// trimmed, and NULL if it has no Go code.
bool scope_has_source(const struct scope *scope, const char *path, const char *go_root);
void scope_release(struct scope *scope);

/// How the user names a line, FILE:LINE, or a function.
struct code_name {
	/// For a line, a pattern as above for its file. Otherwise the whole text.
	char *pattern;
	/// 0 for a function.
	uint32_t line;
	/// For a function, holds the pattern.
	struct pattern_set *functions;
};

/// Guard the result with code_name_release().
struct code_name code_name_parse(const char *text);
void code_name_release(struct code_name *name);
bool code_name_is_function(const struct code_name *name, const char *module_path,
			   const char *symbol, const char *function_name);
/// Whether a frame is at that line, or in that function.
bool code_name_has_frame(const struct code_name *name, const struct profile *profile,
			 struct frame_id frame);
