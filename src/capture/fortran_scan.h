/// Finds the modules that a Fortran source uses and those that it defines, without parsing it.
#pragma once

#include "base/string_list.h"

/// Names are in lower case. A submodule is "ancestor-name", as flang calls its file.
struct module_mentions {
	string_list used;
	string_list defined;
};

/// Follows INCLUDE lines through `folders`, 16 deep. `out` starts zeroed.
void fortran_scan(const char *path, bool is_fixed_form, const string_list *folders,
		  struct module_mentions *out);
void module_mentions_release(struct module_mentions *mentions);
/// The first of `folders` that has a file of this name, joined to it; or NULL. The caller frees it.
char *fortran_find_file(const string_list *folders, const char *name);
