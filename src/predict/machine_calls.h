/// The calls that the machine code makes, which stand in where the IR is missing or differs.
#pragma once

#include "base/digraph.h"
#include "predict/program.h"

/// A graph over the rows. The caller releases it.
struct digraph machine_calls_find(const struct program *program);
