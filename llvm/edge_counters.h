/// Makes a function count its calls, and the times that it takes each edge of its control flow.
#pragma once

#include "ir/flow_shape.h"
#include "module.h"

/// The function gets 1 + out->edges.count counters from `first_counter` on: one for its calls, then
/// one for each edge. They are in the array of uint64_t that `hotseat_counters()` returns, which
/// the program must be linked with. `out` starts zeroed. No block is added, removed or moved.
void edge_counters_add(LLVMValueRef function, uint64_t first_counter, struct flow_shape *out);
