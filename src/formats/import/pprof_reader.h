/// Reads pprof's protocol buffer: samples with their stacks, lines, inlined frames and threads.
#pragma once

#include "formats/import/import.h"

extern const struct import_format pprof_format;
/// The formats that came before it. They are known only to be refused by name.
extern const struct import_format pprof_legacy_format;
