/// The part of a trace's report that is about --counters. A counter that is missing, for all or a
/// part of the run, has no values anywhere.
#pragma once

#include "report/document.h"
#include "report/page.h"

/// True if the options choose a counter, whose table then takes the place of all others.
bool page_shows_one_counter(const struct page *page);
/// A table for that counter or for each, and a warning for each that is missing.
void page_counters(const struct page *page);

/// Adds them to the open array of metrics.
void document_counter_metrics(struct document *doc);
/// Adds a function's self or total values to the open object.
void document_counter_values(struct document *doc, struct function_id function, bool is_total);
/// Adds "missing_counters" to the open object.
void document_missing_counters(struct document *doc);
