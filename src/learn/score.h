/// How well a model foresaw a measurement, beside simpler ways of ranking.
#pragma once

#include "learn/subject.h"

enum ranking {
	RANKING_MODEL,
	/// By bytes of machine code.
	RANKING_SIZE,
	/// By branch heuristics multiplied down the call graph.
	RANKING_STATIC,
	/// By the measured time itself: the best possible.
	RANKING_ORACLE,
	RANKING_COUNT,
};

/// How many of the top functions are taken.
enum cut {
	CUT_5_PERCENT,
	CUT_10_PERCENT,
	CUT_10,
	CUT_20,
	CUT_COUNT,
};

/// Predicted calls against counted ones, over the functions that were called. NAN without any.
struct call_accuracy {
	/// The median of the factors by which predictions are too high or too low.
	double median_factor;
	/// The share of functions that are right to a factor of ten.
	double within_tenfold;
	/// Between the logarithms of the predicted and the counted calls.
	double correlation;
};

struct score {
	/// The share of the measured time that is in the top functions. NAN for ranking by size
	/// where there is no machine code.
	double coverage[RANKING_COUNT][CUT_COUNT];
	struct call_accuracy calls;

	size_t function_count;
	/// The functions that the model had no IR for.
	size_t by_size_count;
	/// The functions that `calls` is about.
	size_t counted_count;
	/// Of the time, under names that the program does not have. No ranking covers it.
	double unmatched_share;
	struct label_caveats caveats;
};

/// Overwrites the shares and calls of the subject's rows.
MUST_CHECK struct error *score_subject(struct subject *subject, const struct gnn_model *model,
				       struct score *out);

/// The mean of several programs' scores, each counting the same, with the counts summed.
struct score score_mean(const struct score *scores, size_t count);
