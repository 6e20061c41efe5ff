/// Counting changes the status flags, and is cheaper where the program has no use for them.
#pragma once

#include "translate/origin.h"

/// False only if the code at `address` sets all status flags before it reads any, or first goes
/// through the PLT, where the loader's lazy binding would overwrite them too.
bool flags_are_live_at(const struct origin *origin, uint64_t address);
