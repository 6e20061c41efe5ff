/// What the path of a mapping says about it, as the kernel gives it in /proc and in perf's records.
#pragma once

#include <stdbool.h>

/// What the kernel puts after the path of a file that has been deleted.
#define MODULE_PATH_DELETED " (deleted)"

/// A copy without that mark, for the caller to free.
char *module_path_undeleted(const char *path);

/// True of memory that has a name and no file, such as that in which a JIT compiler puts code.
bool module_path_is_fileless(const char *path);

/// True below the folders that the distribution's libraries are in, /usr/local apart.
bool module_path_is_stock(const char *path);

/// True of the C library and its dynamic loader, going by the name.
bool module_path_is_c_library(const char *path);
