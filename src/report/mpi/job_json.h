/// The part of a JSON report that is about a job's ranks.
#pragma once

#include "report/document.h"

/// Writes `ranks`, which is empty if the document has no job, and otherwise `parallel` too.
void document_job(struct document *doc);
