/// Knows a function by its code, whatever it is called.
#pragma once

#include "predict/call_graph.h"

/// A hash of a node's blocks: their instructions by kind, and the edges between them. It is 0 for a
/// node without IR, and for one so small that others may be like it by chance.
uint64_t fingerprint_of(const struct program *program, const struct call_graph *calls,
			uint32_t node);
