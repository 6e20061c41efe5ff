/// The paths of the program's files. /proc/self/exe leads to the engine, so the system calls that
/// name it are redirected.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// The absolute path of an open file, valid for ever and equal for equal paths. NULL without /proc.
const char *path_of_descriptor(int fd);

/// Keeps the pointer.
void path_set_executable(const char *path);
/// If the program's string at `address`, looked up from the descriptor `folder`, names its own link
/// in /proc, the executable's path. Otherwise NULL.
const char *path_behind_own_link(int folder, uint64_t address);
