#include "analysis/causal/screening.h"

#include "base/statistics.h"

/// A round's own variance is averaged with so much of that of all, lest a lucky one take over.
#define COMMON_VARIANCE_SHARE 0.3
/// With so many rounds, a line that varies more than the others, as in a phase, goes by its own.
#define ROUNDS_FOR_OWN_VARIANCE 4
#define OWN_VARIANCE_FACTOR 3

struct marked_line {
	struct frame_id line;
	struct moments costs;
};

static uint32_t place_of_line(struct screening *screening, const struct profile *profile,
			      struct frame_id line, const struct window *window)
{
	int percent = window_speedup_percent(window);
	uint64_t key = index_pair(line.index, (uint32_t)percent);
	if (index_map_get(&screening->places, key) == NO_INDEX) {
		index_map_put(&screening->places, key, screening->lines.count);
		VEC_PUSH(&screening->lines,
			 (struct contrast){.subject_key = subject_key(profile, line, false),
					   .kind = CONTRAST_SCREENED,
					   .speedup_percent = percent,
					   .slowdown = window->other_slowdown});
	}
	return index_map_get(&screening->places, key);
}

void screen_round(struct screening *screening, const struct profile *profile,
		  const struct window_costs *costs, uint32_t first, double reference_ns)
{
	const struct experiments *experiments = &profile->experiments;
	AUTO(vec_release) VEC(struct marked_line) lines = {0};
	AUTO(index_map_release) struct index_map places = {0};
	struct moments all = {0};
	const struct window *last = NULL;
	for (uint32_t i = first, end = window_round_end(experiments, first); i < end; i++) {
		if (experiments->windows.items[i].kind != WINDOW_SCREEN)
			continue;
		last = &experiments->windows.items[i];
		double share = window_cost_share(costs, i, reference_ns);
		moments_add(&all, share);
		struct mark_list marks = window_marks(experiments, i);
		for (size_t m = 0; m < marks.count; m++) {
			struct frame_id line = marks.items[m].line;
			if (index_map_get(&places, line.index) == NO_INDEX) {
				index_map_put(&places, line.index, lines.count);
				VEC_PUSH(&lines, (struct marked_line){.line = line});
			}
			moments_add(&lines.items[index_map_get(&places, line.index)].costs, share);
		}
	}
	if (!last || !isfinite(all.mean))
		return;
	VEC_FOREACH(marked, &lines)
		if (2 * marked->costs.count == all.count)
			VEC_PUSH(&screening->gains,
				 (struct screened_gain){
					 place_of_line(screening, profile, marked->line, last),
					 screening->round_count,
					 2 * (all.mean - marked->costs.mean)});
	screening->round_count++;
}

struct line_sums {
	struct moments plain;
	double weight;
	double weighted_gain;
	/// Of the squared distances from the weighted mean, each times its weight.
	double weighted_squares;
};

/// A disturbed window shifts the gains of all lines in its round, so the rounds are weighted by
/// how far their gains lie from the means. The caller frees the result.
static double *weigh_rounds(const struct screening *screening, const struct line_sums *sums)
{
	AUTO(memory_release)
	struct moments *rounds = memory_new(screening->round_count, sizeof(*rounds));
	struct moments common = {0};
	VEC_FOREACH(gain, &screening->gains) {
		const struct moments *line = &sums[gain->line].plain;
		if (line->count < 2)
			continue;
		double square = pow(gain->gain - line->mean, 2);
		moments_add(&rounds[gain->round], square);
		moments_add(&common, square);
	}
	double *weights = memory_new(screening->round_count, sizeof(*weights));
	for (uint32_t i = 0; i < screening->round_count; i++) {
		double variance = rounds[i].mean + COMMON_VARIANCE_SHARE * common.mean;
		weights[i] = variance > 0 ? 1 / variance : 1;
	}
	return weights;
}

void screening_conclude(struct screening *screening, contrast_list *out)
{
	AUTO(memory_release)
	struct line_sums *sums = memory_new(screening->lines.count, sizeof(*sums));
	VEC_FOREACH(gain, &screening->gains)
		moments_add(&sums[gain->line].plain, gain->gain);
	AUTO(memory_release) double *weights = weigh_rounds(screening, sums);
	VEC_FOREACH(gain, &screening->gains) {
		sums[gain->line].weight += weights[gain->round];
		sums[gain->line].weighted_gain += weights[gain->round] * gain->gain;
	}
	double squares = 0;
	VEC_FOREACH(gain, &screening->gains) {
		struct line_sums *line = &sums[gain->line];
		double square = weights[gain->round] *
				pow(gain->gain - line->weighted_gain / line->weight, 2);
		line->weighted_squares += square;
		squares += square;
	}

	// All lines have the same noise, so it is known well after two rounds.
	double degrees = (double)(screening->gains.count - screening->lines.count);
	for (size_t i = 0; i < screening->lines.count; i++) {
		struct contrast contrast = screening->lines.items[i];
		contrast.rounds = sums[i].plain.count;
		double value = sums[i].weighted_gain / sums[i].weight;
		double margin = student_factor(degrees) * sqrt(squares / degrees / sums[i].weight);
		contrast.mean = estimate_around(value, contrast.rounds < 2 ? INFINITY : margin);
		if (contrast.rounds >= ROUNDS_FOR_OWN_VARIANCE &&
		    sums[i].weighted_squares / (contrast.rounds - 1) >
			    OWN_VARIANCE_FACTOR * squares / degrees)
			contrast.mean = moments_estimate(&sums[i].plain);
		VEC_PUSH(out, contrast);
	}
}

void screening_release(struct screening *screening)
{
	vec_release(&screening->lines);
	index_map_release(&screening->places);
	vec_release(&screening->gains);
}
