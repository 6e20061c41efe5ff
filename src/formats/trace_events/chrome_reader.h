/// Reads Chrome's Trace Event Format: a bare array of events, or an object with `traceEvents`.
#pragma once

#include "formats/import/import.h"

extern const struct import_format chrome_format;
