/// The scores that `hotseat eval` and `hotseat train` print.
#pragma once

#include "learn/corpus.h"

void score_output_program(const struct score *score, bool as_json);
/// `basis` says which programs were scored: "test", "train" or "cross-validation".
void score_output_corpus(const struct corpus *corpus, const char *basis, bool as_json);
