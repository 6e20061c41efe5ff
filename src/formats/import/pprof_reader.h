/// Reads pprof's protocol buffer: samples with their stacks, lines, inlined frames and threads.
#pragma once

#include "formats/import/import.h"

extern const struct import_format pprof_format;
