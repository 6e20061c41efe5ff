#include "causal/survey.h"

/// For a line to be screened, and to get windows of its own: the least share of the CPU time, or of
/// one CPU where several are busy.
#define SCREENED_SHARE 0.003
#define TRIED_SHARE 0.01
/// The margin from noise at which a gain is settled. The allowances add to it.
#define SETTLED_NOISE 0.015

enum {
	/// Up to so many lines are quicker tried one by one.
	MOST_UNSCREENED = 6,
	MOST_SCREENED_AT_FIRST = 23,
	MOST_SCREENED = 59,
	MOST_SCREENED_SLOWLY = 11,
	/// Where the options rule screening out.
	MOST_LINES = 8,
	MOST_FUNCTIONS = 8,
	SETTLED_ROUNDS = 6,
	SETTLED_ROUNDS_OF_RUNS = 3,
};

void survey_release(struct survey *survey)
{
	vec_release(&survey->lines);
	vec_release(&survey->functions);
}

bool planner_allows(const struct round_planner *planner, struct frame_id line)
{
	return !planner->options.is_fixed_line ||
	       planner->options.is_fixed_line(planner->context, line);
}

bool planner_measures(const struct round_planner *planner, struct point_id point)
{
	enum point_kind kind = planner->profile->experiments.points.items[point.index].kind;
	return (kind == POINT_END_TO_END) == planner->options.end_to_end;
}

const struct curve *planner_find_curve(const struct round_planner *planner,
				       struct curve_subject subject)
{
	const struct curve *best = NULL;
	VEC_FOREACH(curve,
		    subject.is_function ? &planner->curves.functions : &planner->curves.lines)
		if (curve->subject.line.index == subject.line.index &&
		    planner_measures(planner, curve->point) &&
		    (!best || fabs(curve->headline.gain.value) > fabs(best->headline.gain.value)))
			best = curve;
	return best;
}

static double expected_gain(const struct prospect *prospect)
{
	return prospect->curve ? prospect->curve->headline.gain.value : prospect->share / 2;
}

bool prospect_is_notable(const struct prospect *prospect)
{
	return prospect->curve && expected_gain(prospect) >= NOTABLE_GAIN;
}

bool prospect_needs_slope(const struct round_planner *planner, const struct prospect *prospect)
{
	if (!prospect->curve)
		return false;
	const struct point_result *point =
		&planner->curves.points.items[prospect->curve->point.index];
	bool is_in_doubt =
		prospect->curve->evidence.alone_rounds > 0 || prospect_is_notable(prospect);
	return is_in_doubt && point->self_check.value < OUTSIDE_WORLD_CHECK &&
	       isfinite(point->self_check.high);
}

uint32_t planner_settled_rounds(const struct round_planner *planner)
{
	return planner->options.end_to_end ? SETTLED_ROUNDS_OF_RUNS : SETTLED_ROUNDS;
}

/// Screening will do, in time.
static bool is_left_to_screening(const struct survey *survey, const struct prospect *prospect)
{
	if (!survey->screens || prospect->subject.is_function || prospect->rank < BEST_LINES)
		return false;
	return !prospect->curve || prospect->curve->evidence.screening_doubt < SETTLED_NOISE;
}

static double find_urgency(const struct round_planner *planner, const struct survey *survey,
			   const struct prospect *prospect)
{
	const double untried = 10;
	if (is_left_to_screening(survey, prospect) && !prospect_needs_slope(planner, prospect))
		return 0;
	if (!prospect->curve)
		return untried + expected_gain(prospect);
	const struct evidence *evidence = &prospect->curve->evidence;
	if (evidence->direct_rounds < planner_settled_rounds(planner) ||
	    (prospect_needs_slope(planner, prospect) &&
	     evidence->alone_rounds < planner_settled_rounds(planner)))
		return untried + fabs(expected_gain(prospect));
	return fmin(evidence->direct_noise / SETTLED_NOISE, untried);
}

static int compare_gains(const void *left, const void *right)
{
	return COMPARE(expected_gain(right), expected_gain(left));
}

static int compare_urgencies(const void *left_item, const void *right_item)
{
	const struct prospect *left = left_item;
	const struct prospect *right = right_item;
	return left->urgency != right->urgency ? COMPARE(right->urgency, left->urgency)
					       : COMPARE(left->rank, right->rank);
}

/// Leaves them in order of urgency.
static void rank_prospects(const struct round_planner *planner, const struct survey *survey,
			   prospect_list *prospects)
{
	VEC_FOREACH(prospect, prospects)
		prospect->curve = planner_find_curve(planner, prospect->subject);
	VEC_SORT(prospects, compare_gains);
	VEC_FOREACH(prospect, prospects) {
		prospect->rank = prospect - prospects->items;
		prospect->urgency = find_urgency(planner, survey, prospect);
	}
	VEC_SORT(prospects, compare_urgencies);
}

/// A serial stretch among many busy threads has little of the CPU time, and much of the elapsed.
static double weight_of(const struct round_planner *planner, const struct line_total *total)
{
	double busy_cpus = 1;
	VEC_FOREACH(point, &planner->curves.points)
		busy_cpus = fmax(busy_cpus, point->busy_cpus);
	return total->share * busy_cpus;
}

static void find_lines(const struct round_planner *planner, struct survey *survey)
{
	const struct experiment_options *options = &planner->options;
	if (options->fixes_function)
		return;
	size_t weighty = 0;
	VEC_FOREACH(total, &planner->totals.lines)
		weighty += weight_of(planner, total) >= TRIED_SHARE;
	survey->screens =
		weighty > MOST_UNSCREENED && !options->is_fixed_line && !options->end_to_end;
	double least_share = survey->screens ? SCREENED_SHARE : TRIED_SHARE;
	size_t most = MOST_LINES;
	if (survey->screens)
		most = survey->screening_rounds < SETTLED_ROUNDS ? MOST_SCREENED_AT_FIRST
								 : MOST_SCREENED;
	if (survey->screens && survey->screening_rounds < SETTLED_ROUNDS &&
	    planner->has_slow_windows)
		most = MOST_SCREENED_SLOWLY;
	VEC_FOREACH(total, &planner->totals.lines) {
		bool is_wanted = options->is_fixed_line ? planner_allows(planner, total->line)
							: weight_of(planner, total) >= least_share;
		if (is_wanted && survey->lines.count < most)
			VEC_PUSH(&survey->lines, (struct prospect){.subject = {total->line, false},
								   .share = total->share});
	}
}

static void find_functions(const struct round_planner *planner, struct survey *survey)
{
	const struct experiment_options *options = &planner->options;
	VEC_FOREACH(total, &planner->totals.functions) {
		bool is_wanted =
			options->is_fixed_line
				? options->fixes_function && planner_allows(planner, total->line)
				: weight_of(planner, total) >= 2 * NOTABLE_GAIN ||
					  (weight_of(planner, total) >= TRIED_SHARE &&
					   !survey->lines.count);
		if (!options->fixes_function &&
		    line_fills_function(&planner->totals, planner->profile, total->line))
			continue;
		if (is_wanted && survey->functions.count < MOST_FUNCTIONS)
			VEC_PUSH(&survey->functions,
				 (struct prospect){.subject = {total->line, true},
						   .share = total->share});
	}
}

static void count_rounds(const struct experiments *experiments, struct survey *survey)
{
	for (uint32_t first = 0, end; first < experiments->windows.count; first = end) {
		end = window_round_end(experiments, first);
		if (experiments->windows.items[first].kind == WINDOW_WATCH)
			continue;
		survey->last_was_screening = false;
		for (uint32_t i = first; i < end; i++)
			survey->last_was_screening |=
				experiments->windows.items[i].kind == WINDOW_SCREEN;
		survey->screening_rounds += survey->last_was_screening;
		survey->direct_rounds += !survey->last_was_screening;
		*(survey->last_was_screening ? &survey->screening_windows
					     : &survey->direct_windows) += end - first;
	}
	VEC_FOREACH(slice, &experiments->slices) {
		survey->time_ns += (double)slice->duration_ns;
		if (experiments->windows.items[slice->window].is_long)
			survey->long_windows_ns += (double)slice->duration_ns;
	}
}

struct survey survey_take(const struct round_planner *planner)
{
	struct survey survey = {0};
	count_rounds(&planner->profile->experiments, &survey);
	find_lines(planner, &survey);
	find_functions(planner, &survey);
	rank_prospects(planner, &survey, &survey.lines);
	rank_prospects(planner, &survey, &survey.functions);
	return survey;
}

bool survey_needs_screening(const struct survey *survey)
{
	VEC_FOREACH(line, &survey->lines)
		if (is_left_to_screening(survey, line) &&
		    (!line->curve || line->curve->evidence.noise > SETTLED_NOISE))
			return true;
	return survey->screens && survey->screening_rounds < SETTLED_ROUNDS;
}
