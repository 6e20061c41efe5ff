/// Tells why the measurements behind a score or a model may fall short.
#pragma once

#include "learn/subject.h"

/// As remarks under a score, on standard output.
void label_caveats_print(struct label_caveats caveats);
/// As warnings about the run `name`, which a model is to learn from.
void label_caveats_warn(const char *name, const struct subject *subject);
