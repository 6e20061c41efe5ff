/// Decides which functions get a row, and explains those that have no IR.
#pragma once

#include "predict/program.h"

/// Adds the rows and gaps to the program's `rows`, and notes them in its routines, links and
/// origins.
void rows_add(struct program *program);
