/// Turns the IR that a program carries back into objects, with counters on its control flow.
#pragma once

#include "base/error.h"

/// Writes two kinds of file to `folder`, which must exist:
///
///     N.o            for each source whose IR is exact, numbered in link order
///     functions.tsv  a row for each function: symbol, file, shape, object-symbol, counters
///
/// The functions' counters follow one another in the order of the rows, and edge_counters.h lays
/// them out. `file` is the source's base name for a function that only this source sees, and
/// `shape` is flow_shape_hash(). A source that was left out has a row that starts with '#'.
MUST_CHECK struct error *instrument_program(const char *program, const char *folder);
