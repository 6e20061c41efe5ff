/// The regions of hotseat.h, as parts of a run. It needs the lock.
#pragma once

#include <stdint.h>

/// Sets the listener of the struct hotseat_point at `address`, if that may belong to a part. The
/// others stay as they are, and so do their counts.
void regions_listen_at(uint64_t address);
