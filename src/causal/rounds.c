#include "causal/rounds.h"

#include <sys/param.h>

#include "causal/round_draft.h"

/// The least share of the CPU time for a line to be screened, and to get windows of its own.
#define SCREENED_SHARE 0.003
#define TRIED_SHARE 0.01
/// The margin from noise at which a gain is settled. The allowances add to it.
#define SETTLED_NOISE 0.015
/// With more scatter than this between windows, they are made longer.
#define WANTED_SCATTER 0.08
/// The most of the time that goes to long windows, beyond the first few.
#define LONG_WINDOWS_SHARE 0.3
#define SHORTEST_LONG_WINDOW_NS (8 * FIRST_SLICE_NS)
/// The first for a line that outruns other work. If that work feeds a queue, this drains what has
/// gathered since the program began.
#define LAG_WINDOW_NS (32 * FIRST_SLICE_NS)
#define DRAINING_RESERVE 1.5
#define LONGEST_DRAINING_FACTOR 8
#define LONGEST_WINDOW_NS (512 * FIRST_SLICE_NS)

enum {
	HALVING_PERCENT = 50,
	/// Up to so many lines are quicker tried one by one.
	MOST_UNSCREENED = 6,
	MOST_SCREENED_AT_FIRST = 23,
	MOST_SCREENED = 59,
	SCREENING_TO_DIRECT = 2,
	LINES_IN_ROUND = 6,
	LINES_IN_ROUND_OF_RUNS = 4,
	FUNCTIONS_IN_ROUND = 2,
	REFERENCES_IN_ROUND = 3,
	MOST_FUNCTIONS = 8,
	/// These get whole curves.
	BEST_LINES = 3,
	ROUNDS_BEFORE_STEPS = 5,
	SETTLED_ROUNDS = 6,
	SETTLED_ROUNDS_OF_RUNS = 3,
	/// Of what is no longer urgent, one round in so many still has some.
	ROUTINE_ROUNDS = 4,
	MOST_STRETCH_FOR_SCATTER = 4,
};

static const int curve_percents[] = {25, 75};

/// A line or function that experiments may be made on.
struct prospect {
	struct curve_subject subject;
	double share;
	/// That of the point on which it has the most effect, or NULL.
	const struct curve *curve;
	/// Its place by gain, from 0.
	size_t rank;
	/// How much it needs windows of its own: above 1 until it is settled.
	double urgency;
};

typedef VEC(struct prospect) prospect_list;

struct survey {
	prospect_list lines;
	prospect_list functions;
	bool screens;
	/// The rounds so far.
	size_t screening_rounds;
	size_t direct_rounds;
	size_t screening_windows;
	size_t direct_windows;
	bool last_was_screening;
	double time_ns;
	double long_windows_ns;
};

static void survey_release(struct survey *survey)
{
	vec_release(&survey->lines);
	vec_release(&survey->functions);
}

static int main_percent(const struct round_planner *planner)
{
	int fixed = planner->options.fixed_speedup_percent;
	return fixed == NO_FIXED_SPEEDUP ? HALVING_PERCENT : fixed;
}

static bool is_allowed(const struct round_planner *planner, struct frame_id line)
{
	return !planner->options.is_fixed_line ||
	       planner->options.is_fixed_line(planner->context, line);
}

static uint32_t function_of(const struct round_planner *planner, struct frame_id line)
{
	return planner->profile->frames.items[line.index].function.index;
}

static bool is_in_play(const struct round_planner *planner, struct point_id point)
{
	enum point_kind kind = planner->profile->experiments.points.items[point.index].kind;
	return (kind == POINT_END_TO_END) == planner->options.end_to_end;
}

static const struct curve *find_curve(const struct round_planner *planner,
				      struct curve_subject subject)
{
	const struct curve *best = NULL;
	VEC_FOREACH(curve,
		    subject.is_function ? &planner->curves.functions : &planner->curves.lines)
		if (curve->subject.line.index == subject.line.index &&
		    is_in_play(planner, curve->point) &&
		    (!best || fabs(curve->headline.gain.value) > fabs(best->headline.gain.value)))
			best = curve;
	return best;
}

static double expected_gain(const struct prospect *prospect)
{
	return prospect->curve ? prospect->curve->headline.gain.value : prospect->share / 2;
}

static bool is_notable(const struct prospect *prospect)
{
	return prospect->curve && expected_gain(prospect) >= NOTABLE_GAIN;
}

static bool needs_slope(const struct round_planner *planner, const struct prospect *prospect)
{
	if (!prospect->curve)
		return false;
	const struct point_result *point =
		&planner->curves.points.items[prospect->curve->point.index];
	return prospect->curve->evidence.alone_rounds > 0 ||
	       (is_notable(prospect) && point->self_check.value < OUTSIDE_WORLD_CHECK);
}

static uint32_t settled_rounds(const struct round_planner *planner)
{
	return planner->options.end_to_end ? SETTLED_ROUNDS_OF_RUNS : SETTLED_ROUNDS;
}

/// Screening will do, in time.
static bool is_left_to_screening(const struct survey *survey, const struct prospect *prospect)
{
	if (!survey->screens || prospect->subject.is_function || prospect->rank < BEST_LINES)
		return false;
	return !prospect->curve || (prospect->curve->evidence.screening_doubt < SETTLED_NOISE &&
				    prospect->curve->evidence.alone_rounds == 0);
}

static double find_urgency(const struct round_planner *planner, const struct survey *survey,
			   const struct prospect *prospect)
{
	const double untried = 10;
	if (is_left_to_screening(survey, prospect) && !needs_slope(planner, prospect))
		return 0;
	if (!prospect->curve)
		return untried + expected_gain(prospect);
	const struct evidence *evidence = &prospect->curve->evidence;
	if (evidence->direct_rounds < settled_rounds(planner) ||
	    (needs_slope(planner, prospect) && evidence->alone_rounds < settled_rounds(planner)))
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
		prospect->curve = find_curve(planner, prospect->subject);
	VEC_SORT(prospects, compare_gains);
	VEC_FOREACH(prospect, prospects) {
		prospect->rank = prospect - prospects->items;
		prospect->urgency = find_urgency(planner, survey, prospect);
	}
	VEC_SORT(prospects, compare_urgencies);
}

static void find_lines(const struct round_planner *planner, struct survey *survey)
{
	const struct experiment_options *options = &planner->options;
	if (options->fixes_function)
		return;
	size_t weighty = 0;
	VEC_FOREACH(total, &planner->totals.lines)
		weighty += total->share >= TRIED_SHARE;
	survey->screens =
		weighty > MOST_UNSCREENED && !options->is_fixed_line && !options->end_to_end;
	double least_share = survey->screens ? SCREENED_SHARE : TRIED_SHARE;
	size_t most = 2 * LINES_IN_ROUND_OF_RUNS;
	if (survey->screens)
		most = survey->screening_rounds < SETTLED_ROUNDS ? MOST_SCREENED_AT_FIRST
								 : MOST_SCREENED;
	VEC_FOREACH(total, &planner->totals.lines) {
		bool is_wanted = options->is_fixed_line ? is_allowed(planner, total->line)
							: total->share >= least_share;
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
				? options->fixes_function && is_allowed(planner, total->line)
				: total->share >= 2 * NOTABLE_GAIN ||
					  (total->share >= TRIED_SHARE && !survey->lines.count);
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

static struct survey take_survey(const struct round_planner *planner)
{
	struct survey survey = {0};
	count_rounds(&planner->profile->experiments, &survey);
	find_lines(planner, &survey);
	find_functions(planner, &survey);
	rank_prospects(planner, &survey, &survey.lines);
	rank_prospects(planner, &survey, &survey.functions);
	return survey;
}

static bool screening_is_urgent(const struct survey *survey)
{
	VEC_FOREACH(line, &survey->lines)
		if (is_left_to_screening(survey, line) &&
		    (!line->curve || line->curve->evidence.noise > SETTLED_NOISE))
			return true;
	return survey->screens && survey->screening_rounds < SETTLED_ROUNDS;
}

static uint64_t settling_ns(const struct round_planner *planner)
{
	uint64_t longest_ns = 0;
	VEC_FOREACH(point, &planner->curves.points)
		longest_ns = MAX(longest_ns, point->settling_ns);
	return longest_ns;
}

/// A long window shows whether a queue was still filling or draining in the short ones.
static bool needs_long_window(const struct round_planner *planner, const struct prospect *prospect)
{
	if (!is_notable(prospect) || planner->options.end_to_end)
		return false;
	const struct evidence *evidence = &prospect->curve->evidence;
	if (prospect->curve->withheld == WITHHELD_UNSETTLED || evidence->has_lone_drift)
		return true;
	if (prospect->curve->outruns_other_work && prospect->rank < BEST_LINES)
		return evidence->longest_window_ns < (prospect->rank ? 1 : 4) * LAG_WINDOW_NS / 2;
	return prospect->rank == 0 && evidence->long_windows < 2;
}

/// Lines go first, as their functions would mostly show the same.
static const struct prospect *find_probe(const struct round_planner *planner,
					 const struct survey *survey)
{
	const struct prospect *best = NULL;
	VEC_FOREACH(line, &survey->lines)
		if (needs_long_window(planner, line) && (!best || line->rank < best->rank))
			best = line;
	VEC_FOREACH(function, &survey->functions)
		if (!best && needs_long_window(planner, function) &&
		    (!survey->lines.count || function->curve->outruns_other_work ||
		     function->curve->withheld))
			best = function;
	return best;
}

static const struct prospect *best_prospect(const struct survey *survey)
{
	VEC_FOREACH(prospect, survey->lines.count ? &survey->lines : &survey->functions)
		if (prospect->rank == 0)
			return prospect;
	return NULL;
}

static const struct prospect *choose_probe(const struct round_planner *planner,
					   const struct survey *survey)
{
	if (planner->options.end_to_end)
		return NULL;
	const struct prospect *probe = find_probe(planner, survey);
	bool cannot_wait = probe && (probe->curve->evidence.has_lone_drift ||
				     (probe->curve->withheld == WITHHELD_UNSETTLED &&
				      probe->curve->evidence.longest_window_ns < LAG_WINDOW_NS));
	if (!cannot_wait && survey->long_windows_ns > LONG_WINDOWS_SHARE * survey->time_ns)
		return NULL;
	// One is made now and then in any case, so that a drift that was chance is outvoted.
	bool is_routine = survey->direct_rounds % (2 * ROUTINE_ROUNDS) == 1;
	return probe || !is_routine ? probe : best_prospect(survey);
}

static line_list marks_of(const struct round_planner *planner, struct curve_subject subject)
{
	line_list marks = {0};
	VEC_PUSH(&marks, subject.line);
	if (subject.is_function)
		VEC_FOREACH(total, &planner->totals.lines)
			if (total->line.index != subject.line.index &&
			    function_of(planner, total->line) == function_of(planner, subject.line))
				VEC_PUSH(&marks, total->line);
	return marks;
}

static bool leaves_surplus(const struct curve *curve)
{
	return curve && curve->headline.gain.value >= NOTABLE_GAIN &&
	       curve->evidence.work_lag <= -NOTABLE_LAG;
}

static void add_speedup(const struct round_planner *planner, const struct prospect *prospect,
			int percent, round_draft *draft)
{
	draft_add_speedup(draft,
			  prospect->subject.is_function ? WINDOW_BUT_FUNCTION : WINDOW_BUT_LINE,
			  marks_of(planner, prospect->subject), percent);
	VEC_LAST(draft).leaves_surplus = leaves_surplus(prospect->curve);
}

static bool gets_whole_curve(const struct round_planner *planner, const struct prospect *prospect)
{
	if (planner->options.fixed_speedup_percent != NO_FIXED_SPEEDUP || !prospect->curve ||
	    prospect->curve->withheld)
		return false;
	if (planner->options.is_fixed_line)
		return true;
	return prospect->curve->verdict == VERDICT_HELPS && is_notable(prospect) &&
	       prospect->rank < (prospect->subject.is_function ? 1 : BEST_LINES);
}

static bool lacks_steps(const struct round_planner *planner, const struct prospect *prospect)
{
	// A step may be withheld by itself, so they are not asked for without end.
	return gets_whole_curve(planner, prospect) &&
	       prospect->curve->steps.count <= ARRAY_LENGTH(curve_percents) &&
	       prospect->curve->evidence.direct_rounds < 2 * settled_rounds(planner);
}

struct direct_round {
	const struct round_planner *planner;
	const struct prospect *probe;
	bool is_routine;
	bool has_steps;
	bool has_slopes;
	round_draft *draft;
};

static void add_prospects(struct direct_round *round, const prospect_list *prospects, size_t most)
{
	const struct round_planner *planner = round->planner;
	VEC_FOREACH(prospect, prospects) {
		// The ranking comes first.
		bool wants_steps = gets_whole_curve(planner, prospect) &&
				   prospect->curve->evidence.direct_rounds >= ROUNDS_BEFORE_STEPS &&
				   (round->is_routine || lacks_steps(planner, prospect));
		bool is_due = (size_t)(prospect - prospects->items) < most && prospect->urgency > 0;
		if (!is_due && !wants_steps && prospect != round->probe)
			continue;
		add_speedup(planner, prospect, main_percent(planner), round->draft);
		VEC_LAST(round->draft).window.is_long = prospect == round->probe;
		if (needs_slope(planner, prospect))
			draft_add_alone(round->draft,
					prospect->subject.is_function ? WINDOW_FUNCTION_ALONE
								      : WINDOW_LINE_ALONE,
					marks_of(planner, prospect->subject));
		round->has_slopes |= needs_slope(planner, prospect);
		for (size_t i = 0; wants_steps && i < ARRAY_LENGTH(curve_percents); i++)
			add_speedup(planner, prospect, curve_percents[i], round->draft);
		round->has_steps |= wants_steps;
	}
}

static void draft_direct_round(const struct round_planner *planner, const struct survey *survey,
			       round_draft *draft)
{
	bool is_of_runs = planner->options.end_to_end;
	struct direct_round round = {
		.planner = planner,
		.probe = choose_probe(planner, survey),
		.is_routine = survey->direct_rounds % ROUTINE_ROUNDS == 0,
		.draft = draft,
	};
	add_prospects(&round, &survey->lines, is_of_runs ? LINES_IN_ROUND_OF_RUNS : LINES_IN_ROUND);
	add_prospects(&round, &survey->functions, is_of_runs ? 1 : FUNCTIONS_IN_ROUND);
	// Every window is compared with the references, so a disturbed one must be outvoted.
	// Windows that wait for queues are long enough to average a disturbance out.
	size_t references =
		is_of_runs || settling_ns(planner) > 2 * FIRST_SLICE_NS ? 1 : REFERENCES_IN_ROUND;
	for (size_t i = 1; i < references; i++)
		draft_add_reference(draft, slowdown_for_speedup(main_percent(planner)));
	for (size_t i = 1; round.has_slopes && i < references; i++)
		draft_add_reference(draft, FULL_SPEED);
	if (!is_of_runs && survey->direct_rounds % 2 == 0)
		draft_add_blocked(draft);
	for (size_t i = 0; round.has_steps && i < ARRAY_LENGTH(curve_percents); i++)
		if (slowdown_for_speedup(curve_percents[i]) !=
		    slowdown_for_speedup(HALVING_PERCENT))
			draft_add_reference(draft, slowdown_for_speedup(curve_percents[i]));
}

static bool screening_is_due(const struct survey *survey)
{
	// Many lines make for long rounds, which must not keep the best lines waiting.
	if (!survey->screens || survey->last_was_screening ||
	    survey->screening_windows > SCREENING_TO_DIRECT * survey->direct_windows)
		return false;
	return screening_is_urgent(survey) || survey->direct_rounds % 2 == 0;
}

void planner_review(struct round_planner *planner)
{
	round_planner_release(planner);
	planner->totals = line_totals_sum(planner->profile);
	planner->curves = curves_compute(planner->profile);
}

bool planner_add_round(struct round_planner *planner)
{
	AUTO(survey_release) struct survey survey = take_survey(planner);
	if (survey.lines.count + survey.functions.count == 0)
		return false;
	AUTO(round_draft_release) round_draft draft = {0};
	draft_add_reference(&draft, FULL_SPEED);
	draft_add_reference(&draft, slowdown_for_speedup(main_percent(planner)));
	if (screening_is_due(&survey)) {
		AUTO(vec_release) line_list lines = {0};
		VEC_FOREACH(line, &survey.lines)
			VEC_PUSH(&lines, line->subject.line);
		draft_add_screening(&draft, &lines, main_percent(planner), &planner->random);
	} else {
		draft_direct_round(planner, &survey, &draft);
	}
	draft_store(&draft, &planner->random, &planner->profile->experiments);
	return true;
}

static bool suits_options(const struct round_planner *planner, uint32_t index)
{
	const struct experiments *experiments = &planner->profile->experiments;
	const struct window *window = &experiments->windows.items[index];
	struct mark_list marks = window_marks(experiments, index);
	for (size_t i = 0; i < marks.count; i++)
		if (!is_allowed(planner, marks.items[i].line))
			return false;
	return planner->options.fixed_speedup_percent == NO_FIXED_SPEEDUP ||
	       window->marked_slowdown >= window->other_slowdown ||
	       window_speedup_percent(window) == planner->options.fixed_speedup_percent;
}

uint32_t planner_find_unfinished(const struct round_planner *planner)
{
	const struct experiments *experiments = &planner->profile->experiments;
	const struct window_slice *last = NULL;
	VEC_FOREACH(slice, &experiments->slices)
		if (slice->role != SLICE_UNUSED &&
		    experiments->windows.items[slice->window].kind != WINDOW_WATCH)
			last = slice;
	if (!last || !is_in_play(planner, last->point))
		return NO_INDEX;
	uint32_t end = window_round_end(experiments, last->window);
	for (uint32_t i = last->window + 1; i < end; i++)
		if (!suits_options(planner, i))
			return NO_INDEX;
	return last->window + 1 < end ? last->window + 1 : NO_INDEX;
}

/// NULL if the window speeds up no one line or function that has a curve.
static const struct curve *curve_of_window(const struct round_planner *planner, uint32_t window)
{
	const struct experiments *experiments = &planner->profile->experiments;
	struct mark_list marks = window_marks(experiments, window);
	enum window_kind kind = experiments->windows.items[window].kind;
	if (marks.count == 0 || (kind != WINDOW_BUT_LINE && kind != WINDOW_BUT_FUNCTION))
		return NULL;
	return find_curve(planner,
			  (struct curve_subject){marks.items[0].line, kind == WINDOW_BUT_FUNCTION});
}

/// A drift is looked for again at the same length, and work that lags behind at four times it.
static uint64_t long_window_ns(const struct round_planner *planner, uint32_t window)
{
	uint64_t least_ns = MAX(SHORTEST_LONG_WINDOW_NS, 4 * settling_ns(planner));
	const struct curve *curve = curve_of_window(planner, window);
	if (!curve)
		return least_ns;
	uint64_t last_ns = stage_end_ns(curve->evidence.longest_window_ns * 3 / 4);
	if (curve->evidence.has_lone_drift)
		return MAX(least_ns, last_ns);
	bool looks_further = curve->withheld == WITHHELD_UNSETTLED || last_ns < 4 * LAG_WINDOW_NS;
	if (!curve->outruns_other_work || !looks_further)
		return least_ns;
	return MAX(least_ns, MIN(MAX(4 * last_ns, LAG_WINDOW_NS), LONGEST_WINDOW_NS));
}

static uint64_t short_window_ns(const struct round_planner *planner)
{
	double scatter = 0;
	VEC_FOREACH(point, &planner->curves.points)
		if (point->withheld != WITHHELD_FEW_VISITS)
			scatter = fmax(scatter, point->scatter);
	double stretch = fmin(fmax(pow(scatter / WANTED_SCATTER, 2), 1), MOST_STRETCH_FOR_SCATTER);
	uint64_t settled_ns = settling_ns(planner);
	return settled_ns + MAX((uint64_t)(stretch * FIRST_SLICE_NS), settled_ns / 2);
}

/// After a window that fills a queue, long enough to empty it. The stage that fills it was faster
/// by the speed-up, and the one that empties it is faster by only the gain.
static uint64_t blocked_window_ns(const struct round_planner *planner, uint32_t window)
{
	const struct window *windows = planner->profile->experiments.windows.items;
	uint32_t back = window > 0 && windows[window - 1].is_long ? 2 : 1;
	const struct curve *curve = window >= back ? curve_of_window(planner, window - back) : NULL;
	if (!leaves_surplus(curve) || settling_ns(planner))
		return FIRST_SLICE_NS;
	double gain = curve->headline.gain.value;
	double speedup = window_speedup_percent(&windows[window - back]) / 100.0;
	uint64_t filling_ns = back == 2 ? SHORTEST_LONG_WINDOW_NS : short_window_ns(planner);
	double factor = fmin(DRAINING_RESERVE * (speedup - gain) / gain, LONGEST_DRAINING_FACTOR);
	return (uint64_t)fmax(FIRST_SLICE_NS, factor * (double)filling_ns);
}

uint64_t planner_window_ns(const struct round_planner *planner, uint32_t window)
{
	const struct window *setting = &planner->profile->experiments.windows.items[window];
	if (setting->kind == WINDOW_BLOCKED)
		return blocked_window_ns(planner, window);
	return setting->is_long ? long_window_ns(planner, window) : short_window_ns(planner);
}

static bool has_urgent(const struct round_planner *planner, const prospect_list *prospects)
{
	VEC_FOREACH(prospect, prospects) {
		bool is_beyond_help =
			prospect->curve && prospect->curve->withheld == WITHHELD_OUTSIDE_WAIT &&
			prospect->curve->evidence.direct_rounds >= 2 * settled_rounds(planner);
		if (!is_beyond_help && (prospect->urgency > 1 || lacks_steps(planner, prospect)))
			return true;
	}
	return false;
}

bool planner_is_settled(const struct round_planner *planner)
{
	AUTO(survey_release) struct survey survey = take_survey(planner);
	if (survey.direct_rounds < settled_rounds(planner))
		return false;
	bool has_curves = false;
	for (uint32_t i = 0; i < planner->curves.points.count; i++) {
		enum withheld reason = planner->curves.points.items[i].withheld;
		if (!is_in_play(planner, (struct point_id){i}))
			continue;
		if (reason == WITHHELD_FEW_ROUNDS || reason == WITHHELD_UNSETTLED)
			return false;
		has_curves |= reason == WITHHELD_NOT;
	}
	if (!has_curves)
		return survey.direct_rounds >= 2 * (size_t)settled_rounds(planner);
	return !has_urgent(planner, &survey.lines) && !has_urgent(planner, &survey.functions) &&
	       !screening_is_urgent(&survey) && !find_probe(planner, &survey);
}

void round_planner_release(struct round_planner *planner)
{
	line_totals_release(&planner->totals);
	curves_release(&planner->curves);
}
