/// How well a model foresaw a measurement, beside simpler ways of ranking.
#pragma once

#include "learn/outcome.h"
#include "learn/subject.h"

enum ranking {
	RANKING_MODEL,
	/// By a model that was trained and is run without the graph's edges.
	RANKING_EDGE_FREE,
	/// By bytes of machine code.
	RANKING_SIZE,
	/// These three are as in predict/heuristics.h.
	RANKING_INSTRUCTIONS,
	RANKING_LOOP_DEPTH,
	RANKING_WU_LARUS,
	/// By the measured time itself: the best possible.
	RANKING_ORACLE,
	RANKING_COUNT,
};

static inline bool ranking_is_heuristic(enum ranking ranking)
{
	return ranking >= RANKING_SIZE && ranking <= RANKING_WU_LARUS;
}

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

/// How well a ranking finds the functions that have HOT_SHARE of the time or more. Each ranking
/// names as many functions as the model predicts to be hot.
struct hot_accuracy {
	double precision;
	double recall;
	/// The mean of the precisions at the place of each hot function, which needs no threshold.
	double average_precision;
};

struct score {
	/// The share of the measured time that is in the top functions. NAN for a ranking that
	/// cannot be made, as by size where there is no machine code.
	double coverage[RANKING_COUNT][CUT_COUNT];
	struct hot_accuracy hot[RANKING_COUNT];
	struct call_accuracy calls;
	struct calibration_check calibration;

	size_t function_count;
	/// The functions that were measured to be hot, and those that the model predicts to be.
	size_t hot_count;
	size_t predicted_hot_count;
	/// The functions that the model had no IR for.
	size_t by_size_count;
	/// The functions that `calls` is about.
	size_t counted_count;
	/// Of the time, under names that the program does not have. No ranking covers it.
	double unmatched_share;
	struct label_caveats caveats;
};

/// Leaves the model's prediction in the subject's rows.
MUST_CHECK struct error *score_subject(struct subject *subject, const struct gnn_model *model,
				       struct score *out);

/// The heuristic that covers the most at a cut.
enum ranking score_best_heuristic(const struct score *score, enum cut cut);
/// Whether the model's top 10 % cover over ten points less than those by either kind of size.
bool score_loses_to_size(const struct score *score);

/// The mean of several programs' scores, each counting the same, with the counts summed.
struct score score_mean(const struct score *scores, size_t count);
