#pragma once

#include <stdbool.h>

/// True if `name` matches one of the space-separated shell patterns in `list`.
bool name_list_matches(const char *list, const char *name);
