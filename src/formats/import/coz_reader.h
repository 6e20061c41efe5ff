/// Reads Coz's profiles: the records with tabs of profile.coz, and the JSON Lines of profile.jsonl.
/// An experiment becomes a window that marks its line, with a slice for each progress point. Each
/// line is a function of its own, called FILE:LINE.
#pragma once

#include "formats/import/import.h"

extern const struct import_format coz_format;
