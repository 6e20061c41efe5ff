/// Reads folded stacks: a line for each, with its frames from the root and then its value.
#pragma once

#include "formats/import/import.h"

extern const struct import_format folded_format;
