/// A sheet seen in one of its metrics, and the words for what is in it.
#pragma once

#include "base/text.h"
#include "report/html/findings.h"

enum {
	/// How many functions, and how many modules, get a mention.
	MOST_NAMED = 3
};

/// A smaller share is not worth a sentence.
#define NOTABLE_SHARE 0.05

struct lens {
	const struct sheet *sheet;
	size_t index;
	const struct sheet_metric *shown;
	const struct metric *metric;
};

/// `index` is into the sheet's metrics.
struct lens lens_of(const struct sheet *sheet, size_t index);
/// Whether it is a trace's own times, which include waiting and the callees that were not traced.
bool lens_is_of_calls(const struct lens *lens);
/// "CPU time", to follow "40% of the".
const char *lens_words(const struct lens *lens);
struct short_text lens_percent(const struct lens *lens, uint64_t value);
bool lens_finds_notable(const struct lens *lens, uint64_t value);
/// Makes the findings from `first` on lead to this metric.
void lens_mark_findings(const struct lens *lens, struct findings *findings, size_t first);

/// "libc.so.6", or "the kernel".
const char *module_words(const struct module *module);
/// "relax (grid.c:40)", "memcpy (in libc.so.6)". The caller frees it.
char *function_words(const struct sheet *sheet, struct function_id id);
