/// Views as members of a JSON document.
#pragma once

#include "report/document.h"
#include "report/report.h"

/// Adds the modules, lines, callers, callees, source and disassembly, of those that were computed.
void document_views(struct document *doc, const struct views *views,
		    const struct report_options *options);

// Only recordings and counts have these, as traces have rows of their own under the same keys.

void document_view_functions(struct document *doc, const struct views *views,
			     const struct report_options *options);
void document_view_threads(struct document *doc, const struct views *views,
			   const struct report_options *options);
void document_view_tree(struct document *doc, const struct views *views,
			const struct report_options *options);
