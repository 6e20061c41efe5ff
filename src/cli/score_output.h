/// What `hotseat eval` and `hotseat train` both show: progress and warnings while loading, and
/// scores.
#pragma once

#include "learn/corpus.h"

void score_output_program(const struct score *score, bool as_json);
/// `basis` says which programs were scored: "test", "train" or "cross-validation".
void score_output_corpus(const struct corpus *corpus, const char *basis, bool as_json);

/// Warns if a run, which is called `name`, is measured only in part.
void warn_of_weak_labels(const char *name, const struct subject *subject);

/// corpus_load(), with a line of progress.
MUST_CHECK struct error *corpus_load_with_progress(const char *manifest_path, enum split split,
						   struct corpus *out);
