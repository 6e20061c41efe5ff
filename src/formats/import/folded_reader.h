/// Reads folded stacks: a line for each, with its frames from the root and then its value.
#pragma once

#include "formats/import/import.h"

extern const struct import_format folded_format;

/// Whether every line of a head ends in a value, and some have callers. Names can hold anything, so
/// this outweighs any likeness of one line to another format of text.
bool folded_is_certain(struct cursor head);
