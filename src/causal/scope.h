/// Which modules and source files experiments are made on.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/string_list.h"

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
