/// Reads the programs of a manifest for `hotseat eval` and `hotseat train`.
#pragma once

#include "learn/corpus.h"

/// corpus_load(), with a line of progress.
MUST_CHECK struct error *corpus_input_load(const char *manifest_path, enum split split,
					   struct corpus *out);
