/// The experiments of `hotseat causal` for people, and for programs.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "analysis/causal/curves.h"
#include "report/page.h"

/// Appends the answer in words, the tables, and all that limits them. Of the options it uses `top`,
/// `wide` and `path`.
void report_causal_text(const struct causal_runs *runs, const struct report_options *options,
			struct buffer *out);
/// Only what limits the answer.
void page_causal_caveats(const struct page *page, const struct causal_runs *runs,
			 const struct curves *curves);
/// Writes the document of docs/json.md. The caller checks the stream for errors.
void report_causal_json(const struct causal_runs *runs, FILE *out);
