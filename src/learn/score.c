#include "learn/score.h"

#include <math.h>
#include <string.h>

static const struct selection_rule CUT_RULES[CUT_COUNT] = {
	[CUT_5_PERCENT] = {.percent = 5},
	[CUT_10_PERCENT] = {.percent = 10},
	[CUT_10] = {.count = 10},
	[CUT_20] = {.count = 20},
};

struct ranked_row {
	/// A copy of the row, with the ranking's key as its share.
	struct predicted_function function;
	double time;
};

static int compare_ranked(const void *left, const void *right)
{
	return predicted_function_compare(&((const struct ranked_row *)left)->function,
					  &((const struct ranked_row *)right)->function);
}

static double ranking_key(const struct subject *subject, enum ranking ranking, size_t row)
{
	const struct predicted_function *function = &subject->program->rows->functions.items[row];
	if (ranking == RANKING_SIZE)
		return (double)function->size_bytes;
	return ranking == RANKING_ORACLE ? subject->measured[row].time : function->share;
}

typedef VEC(struct ranked_row) ranked_rows;

static bool is_hot(const struct subject *subject, double time)
{
	return time / subject->total_time >= HOT_SHARE;
}

static double ratio(double part, size_t whole)
{
	return whole > 0 ? part / (double)whole : NAN;
}

static struct hot_accuracy score_hot(const struct subject *subject, const ranked_rows *rows,
				     size_t named_count)
{
	size_t found = 0;
	size_t named_rightly = 0;
	double precisions = 0;
	for (size_t i = 0; i < rows->count; i++) {
		if (!is_hot(subject, rows->items[i].time))
			continue;
		found++;
		named_rightly += i < named_count;
		precisions += (double)found / (double)(i + 1);
	}
	return (struct hot_accuracy){
		.precision = ratio((double)named_rightly, named_count),
		.recall = ratio((double)named_rightly, found),
		.average_precision = ratio(precisions, found),
	};
}

static void leave_unscored(enum ranking ranking, struct score *score)
{
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		score->coverage[ranking][cut] = NAN;
	score->hot[ranking] = (struct hot_accuracy){NAN, NAN, NAN};
}

static void score_ranking(const struct subject *subject, enum ranking ranking, struct score *score)
{
	size_t count = subject_row_count(subject);
	AUTO(vec_release) ranked_rows rows = {0};
	for (size_t row = 0; row < count; row++) {
		VEC_PUSH(&rows, (struct ranked_row){subject->program->rows->functions.items[row],
						    subject->measured[row].time});
		VEC_LAST(&rows).function.share = ranking_key(subject, ranking, row);
	}
	VEC_SORT(&rows, compare_ranked);
	if (count == 0 || rows.items[0].function.share == 0) {
		leave_unscored(ranking, score);
		return;
	}

	for (enum cut cut = 0; cut < CUT_COUNT; cut++) {
		size_t taken = selection_rule_apply(CUT_RULES[cut], count);
		double time = 0;
		for (size_t i = 0; i < taken && i < count; i++)
			time += rows.items[i].time;
		score->coverage[ranking][cut] = time / subject->total_time;
	}
	score->hot[ranking] = score_hot(subject, &rows, score->predicted_hot_count);
}

/// Sets the rows' shares by a heuristic, which is thus treated just as the model is: what was
/// inlined counts for its callers, and functions without IR get their share by size.
static void apply_heuristic(struct program_graph *program, enum heuristic heuristic)
{
	size_t count = program->graph.functions.count;
	double greatest = -INFINITY;
	for (size_t node = 0; node < count; node++)
		greatest = fmax(greatest, program->heuristics[node].logs[heuristic]);
	AUTO(memory_release) struct gnn_estimate *estimates = memory_new(count, sizeof(*estimates));
	for (size_t node = 0; isfinite(greatest) && node < count; node++)
		estimates[node].share = exp(program->heuristics[node].logs[heuristic] - greatest);
	program_graph_apply(program, estimates);
}

static void score_heuristics(struct subject *subject, struct score *score)
{
	static const enum ranking rankings[HEURISTIC_COUNT] = {
		[HEURISTIC_INSTRUCTIONS] = RANKING_INSTRUCTIONS,
		[HEURISTIC_LOOP_DEPTH] = RANKING_LOOP_DEPTH,
		[HEURISTIC_WU_LARUS] = RANKING_WU_LARUS,
	};
	score_ranking(subject, RANKING_SIZE, score);
	for (enum heuristic heuristic = 0; heuristic < HEURISTIC_COUNT; heuristic++) {
		apply_heuristic(subject->program, heuristic);
		score_ranking(subject, rankings[heuristic], score);
	}
}

static struct error *score_edge_free(struct subject *subject, const struct gnn_model *model,
				     struct score *score)
{
	struct program_graph *program = subject->program;
	AUTO(memory_release)
	struct gnn_estimate *estimates =
		memory_new(program->graph.functions.count, sizeof(*estimates));
	struct error *err = gnn_model_predict_edge_free(model, &program->graph, estimates);
	if (err)
		return err;
	program_graph_apply(program, estimates);
	score_ranking(subject, RANKING_EDGE_FREE, score);
	return NULL;
}

/// Leaves the rows as they were.
static struct error *score_baselines(struct subject *subject, const struct gnn_model *model,
				     struct score *score)
{
	struct predicted_function *rows = subject->program->rows->functions.items;
	size_t count = subject_row_count(subject);
	AUTO(memory_release) struct predicted_function *saved = memory_new(count, sizeof(*saved));
	memcpy(saved, rows, count * sizeof(*rows));
	score_ranking(subject, RANKING_ORACLE, score);
	score_heuristics(subject, score);
	struct error *err = score_edge_free(subject, model, score);
	memcpy(rows, saved, count * sizeof(*rows));
	return err;
}

struct log_calls {
	double predicted;
	double counted;
};

typedef VEC(struct log_calls) log_calls_list;

static double log_error(const struct log_calls *pair)
{
	return fabs(pair->predicted - pair->counted);
}

static int compare_errors(const void *left, const void *right)
{
	return COMPARE(log_error(left), log_error(right));
}

/// Pearson's. NAN if either side does not vary.
static double correlation(const log_calls_list *pairs)
{
	struct log_calls mean = {0};
	VEC_FOREACH(pair, pairs) {
		mean.predicted += pair->predicted / (double)pairs->count;
		mean.counted += pair->counted / (double)pairs->count;
	}
	struct log_calls squares = {0};
	double products = 0;
	VEC_FOREACH(pair, pairs) {
		double predicted = pair->predicted - mean.predicted;
		double counted = pair->counted - mean.counted;
		squares.predicted += predicted * predicted;
		squares.counted += counted * counted;
		products += predicted * counted;
	}
	const double rounding = 1e-12;
	if (squares.predicted < rounding || squares.counted < rounding)
		return NAN;
	return products / sqrt(squares.predicted * squares.counted);
}

static void score_calls(const struct subject *subject, struct score *score)
{
	AUTO(vec_release) log_calls_list pairs = {0};
	for (size_t row = 0; row < subject_row_count(subject); row++) {
		double predicted = subject->program->rows->functions.items[row].calls;
		double counted = subject->measured[row].calls;
		if (counted > 0 && predicted > 0)
			VEC_PUSH(&pairs, (struct log_calls){log(predicted), log(counted)});
	}
	score->counted_count = pairs.count;
	score->calls = (struct call_accuracy){NAN, NAN, NAN};
	if (pairs.count == 0)
		return;

	VEC_SORT(&pairs, compare_errors);
	double middle_errors = log_error(&pairs.items[(pairs.count - 1) / 2]) +
			       log_error(&pairs.items[pairs.count / 2]);
	size_t close = 0;
	VEC_FOREACH(pair, &pairs)
		close += log_error(pair) <= M_LN10;
	score->calls = (struct call_accuracy){
		.median_factor = exp(middle_errors / 2),
		.within_tenfold = (double)close / (double)pairs.count,
		.correlation = correlation(&pairs),
	};
}

struct error *score_subject(struct subject *subject, const struct gnn_model *model,
			    struct score *out)
{
	struct error *err = program_graph_predict(subject->program, model);
	if (err)
		return err;
	struct score score = {
		.function_count = subject_row_count(subject),
		.unmatched_share = subject->unmatched_time / subject->total_time,
		.caveats = subject->caveats,
	};
	for (size_t row = 0; row < score.function_count; row++) {
		const struct predicted_function *function =
			&subject->program->rows->functions.items[row];
		score.by_size_count += function->source == PREDICTED_BY_SIZE;
		score.predicted_hot_count += function->share >= HOT_SHARE;
		score.hot_count += is_hot(subject, subject->measured[row].time);
	}
	score_ranking(subject, RANKING_MODEL, &score);
	score_calls(subject, &score);

	AUTO(vec_release) outcome rows = outcome_of(subject);
	score.calibration = calibration_check_of(&subject->program->rows->calibration, &rows);
	err = score_baselines(subject, model, &score);
	if (!err)
		*out = score;
	return err;
}

enum ranking score_best_heuristic(const struct score *score, enum cut cut)
{
	enum ranking best = RANKING_INSTRUCTIONS;
	for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
		if (ranking_is_heuristic(ranking) &&
		    score->coverage[ranking][cut] > score->coverage[best][cut])
			best = ranking;
	return best;
}

bool score_loses_to_size(const struct score *score)
{
	const double margin = 0.1;
	double by_size = fmax(score->coverage[RANKING_SIZE][CUT_10_PERCENT],
			      score->coverage[RANKING_INSTRUCTIONS][CUT_10_PERCENT]);
	return by_size - score->coverage[RANKING_MODEL][CUT_10_PERCENT] > margin;
}

/// The mean of the values that are not NAN.
struct mean {
	double sum;
	size_t count;
};

static void mean_add(struct mean *mean, double value)
{
	if (isnan(value))
		return;
	mean->sum += value;
	mean->count++;
}

static double mean_value(struct mean mean)
{
	return mean.count ? mean.sum / (double)mean.count : NAN;
}

static struct call_accuracy mean_call_accuracy(const struct score *scores, size_t count)
{
	struct mean log_factor = {0};
	struct mean within_tenfold = {0};
	struct mean correlations = {0};
	for (size_t i = 0; i < count; i++) {
		mean_add(&log_factor, log(scores[i].calls.median_factor));
		mean_add(&within_tenfold, scores[i].calls.within_tenfold);
		mean_add(&correlations, scores[i].calls.correlation);
	}
	return (struct call_accuracy){exp(mean_value(log_factor)), mean_value(within_tenfold),
				      mean_value(correlations)};
}

static struct hot_accuracy mean_hot_accuracy(const struct score *scores, size_t count,
					     enum ranking ranking)
{
	struct mean precision = {0};
	struct mean recall = {0};
	struct mean average_precision = {0};
	for (size_t i = 0; i < count; i++) {
		mean_add(&precision, scores[i].hot[ranking].precision);
		mean_add(&recall, scores[i].hot[ranking].recall);
		mean_add(&average_precision, scores[i].hot[ranking].average_precision);
	}
	return (struct hot_accuracy){mean_value(precision), mean_value(recall),
				     mean_value(average_precision)};
}

struct score score_mean(const struct score *scores, size_t count)
{
	struct score all = {.calls = mean_call_accuracy(scores, count)};
	for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
		all.hot[ranking] = mean_hot_accuracy(scores, count, ranking);
		for (enum cut cut = 0; cut < CUT_COUNT; cut++) {
			struct mean coverage = {0};
			for (size_t i = 0; i < count; i++)
				mean_add(&coverage, scores[i].coverage[ranking][cut]);
			all.coverage[ranking][cut] = mean_value(coverage);
		}
	}
	for (size_t i = 0; i < count; i++) {
		all.function_count += scores[i].function_count;
		calibration_check_add(&all.calibration, &scores[i].calibration);
		all.hot_count += scores[i].hot_count;
		all.predicted_hot_count += scores[i].predicted_hot_count;
		all.by_size_count += scores[i].by_size_count;
		all.counted_count += scores[i].counted_count;
		all.unmatched_share += scores[i].unmatched_share / (double)count;
		all.caveats.from_trace |= scores[i].caveats.from_trace;
		all.caveats.samples += scores[i].caveats.samples;
		all.caveats.lacks_calls |= scores[i].caveats.lacks_calls;
		all.caveats.outside_share += scores[i].caveats.outside_share / (double)count;
		all.caveats.other_build = all.caveats.other_build ?: scores[i].caveats.other_build;
		all.caveats.has_gaps |= scores[i].caveats.has_gaps;
	}
	return all;
}
