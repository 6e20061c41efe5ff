/// A list of owned strings that is always NULL-terminated, so it can serve as an argv.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

typedef VEC(char *) string_list;

/// Appends a copy.
void string_list_add(string_list *list, const char *text);
/// Appends a copy of each string of a NULL-terminated array.
void string_list_add_all(string_list *list, char *const *texts);
/// Appends `text` and owns it from now on.
void string_list_adopt(string_list *list, char *text);
bool string_list_contains(const string_list *list, const char *text);
void string_list_release(string_list *list);
