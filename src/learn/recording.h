/// Reads labels from whatever measured them.
#pragma once

#include "learn/labels.h"

/// Reads a label file or a profile from `hotseat trace` or `hotseat record`, told apart by their
/// contents.
MUST_CHECK struct error *recording_read(const char *path, struct labels *out);
