/// The answer of `hotseat causal` in sentences, and the phrases that its tables share with them.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "analysis/causal/curves.h"
#include "report/page.h"

/// A line with this share of the CPU time is one that a profiler would point at.
#define HOT_SHARE 0.1

/// As JSON has them.
const char *point_kind_name(enum point_kind kind);
const char *verdict_name(enum verdict verdict);
/// "throughput", "latency" or "run time".
const char *point_measure(enum point_kind kind);

/// What a gain means for the point: the growth of its throughput, or the cut in its time.
struct estimate gain_as_effect(struct estimate gain, enum point_kind kind);
/// "solver.c:88"; for a function or for code without lines, the function's name. The caller frees
/// it.
char *subject_name(const struct page *page, struct curve_subject subject);
/// Where the debug information has only lines, the function gets the subject's file.
struct function subject_function(const struct profile *profile, struct curve_subject subject);
/// That place. The caller frees it.
char *subject_source(const struct page *page, struct curve_subject subject);

/// The point's name, its visits and its pace, and for a latency where that was spent blocked.
void page_point_pace(const struct page *page, const struct causal_runs *runs,
		     const struct curves *curves, struct point_id id);
/// What cutting one line's or function's time would do, unless that is unclear.
void page_curve_answer(const struct page *page, const struct curve *curve);
/// Why that gain may be too high, if it may.
void page_curve_doubt(const struct page *page, const struct curve *curve);
/// Names the lines that help most, those that are hot and do not help, and those that hurt.
void page_point_answer(const struct page *page, const struct curves *curves, struct point_id point);
