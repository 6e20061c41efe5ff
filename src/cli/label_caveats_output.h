/// Tells why the measurements behind a score or a model may fall short.
#pragma once

#include "learn/labels.h"

/// Less of a run's time than this is not worth a warning.
#define NOTABLE_SHARE 0.01

/// As remarks under a score, on standard output.
void label_caveats_print(struct label_caveats caveats);
/// As warnings about the run `name`, which a model is to learn from.
void label_caveats_warn(const char *name, struct label_caveats caveats);
