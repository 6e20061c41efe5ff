#include "learn/score.h"

#include <math.h>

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

static void score_ranking(const struct subject *subject, enum ranking ranking, struct score *score)
{
	size_t count = subject_row_count(subject);
	AUTO(vec_release) VEC(struct ranked_row) rows = {0};
	for (size_t row = 0; row < count; row++) {
		VEC_PUSH(&rows, (struct ranked_row){subject->program->rows->functions.items[row],
						    subject->measured[row].time});
		VEC_LAST(&rows).function.share = ranking_key(subject, ranking, row);
	}
	VEC_SORT(&rows, compare_ranked);

	bool ranks_nothing = count == 0 || rows.items[0].function.share == 0;
	for (enum cut cut = 0; cut < CUT_COUNT; cut++) {
		size_t taken = selection_rule_apply(CUT_RULES[cut], count);
		double time = 0;
		for (size_t i = 0; i < taken && i < count; i++)
			time += rows.items[i].time;
		score->coverage[ranking][cut] = ranks_nothing ? NAN : time / subject->total_time;
	}
}

/// The static estimates, in the form that the model gives its own.
static void estimate_statically(const struct program_graph *program, struct gnn_estimate *estimates)
{
	const struct gnn_graph *graph = &program->graph;
	double longest = -INFINITY;
	for (size_t node = 0; node < graph->functions.count; node++)
		if (!graph->functions.items[node].is_hub)
			longest = fmax(longest, program->static_log_times[node]);

	double total = 0;
	for (size_t node = 0; node < graph->functions.count; node++) {
		bool is_hub = graph->functions.items[node].is_hub;
		estimates[node].share = is_hub ? 0 : exp(program->static_log_times[node] - longest);
		total += estimates[node].share;
	}
	for (size_t node = 0; total > 0 && node < graph->functions.count; node++)
		estimates[node].share /= total;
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
	struct program_graph *program = subject->program;
	struct score score = {
		.function_count = subject_row_count(subject),
		.unmatched_share = subject->unmatched_time / subject->total_time,
		.caveats = subject->caveats,
	};
	VEC_FOREACH(function, &program->rows->functions)
		score.by_size_count += function->source == PREDICTED_BY_SIZE;
	score_ranking(subject, RANKING_SIZE, &score);
	score_ranking(subject, RANKING_ORACLE, &score);

	AUTO(memory_release)
	struct gnn_estimate *estimates =
		memory_new(program->graph.functions.count, sizeof(*estimates));
	estimate_statically(program, estimates);
	program_graph_apply(program, estimates);
	score_ranking(subject, RANKING_STATIC, &score);

	struct error *err = gnn_model_predict(model, &program->graph, estimates);
	if (err)
		return err;
	program_graph_apply(program, estimates);
	score_ranking(subject, RANKING_MODEL, &score);
	score_calls(subject, &score);
	*out = score;
	return NULL;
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

struct score score_mean(const struct score *scores, size_t count)
{
	struct score all = {.calls = mean_call_accuracy(scores, count)};
	for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
		for (enum cut cut = 0; cut < CUT_COUNT; cut++) {
			struct mean coverage = {0};
			for (size_t i = 0; i < count; i++)
				mean_add(&coverage, scores[i].coverage[ranking][cut]);
			all.coverage[ranking][cut] = mean_value(coverage);
		}
	for (size_t i = 0; i < count; i++) {
		all.function_count += scores[i].function_count;
		all.by_size_count += scores[i].by_size_count;
		all.counted_count += scores[i].counted_count;
		all.unmatched_share += scores[i].unmatched_share / (double)count;
		all.caveats.from_trace |= scores[i].caveats.from_trace;
		all.caveats.has_gaps |= scores[i].caveats.has_gaps;
	}
	return all;
}
