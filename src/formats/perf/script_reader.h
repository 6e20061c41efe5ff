/// Reads the text that `perf script` prints, with any choice of fields.
#pragma once

#include "formats/import/import.h"

extern const struct import_format perf_script_format;
