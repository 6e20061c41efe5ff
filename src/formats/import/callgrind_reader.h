/// Reads Callgrind's format as Valgrind, Cachegrind, Xdebug, pprof and others write it.
#pragma once

#include "formats/import/import.h"

extern const struct import_format callgrind_format;
