/// The calls of the functions that have no IR, read from their machine code.
#pragma once

#include "predict/digraph.h"
#include "predict/program.h"

/// A graph over the rows, with edges from those that are ranked by size. The caller releases it.
struct digraph bridges_find(const struct program *program);
