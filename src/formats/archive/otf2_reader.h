/// Reads an OTF2 archive, given its anchor file.
#pragma once

#include "formats/import/import.h"

extern const struct import_format otf2_format;
/// Takes the records of archive/stream.h as its input instead, and so needs no library.
extern const struct import_format otf2_stream_format;
