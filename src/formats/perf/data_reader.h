/// Reads perf.data, as `perf record` writes it to a file, to a pipe or to a folder.
#pragma once

#include "formats/import/import.h"

extern const struct import_format perf_data_format;
