#include "causal/rounds.h"

#include "causal/round_draft.h"
#include "causal/survey.h"
#include "causal/window_lengths.h"

/// The most of the time that goes to long windows, unless a gain waits for one.
#define LONG_WINDOWS_SHARE 0.3

enum {
	HALVING_PERCENT = 50,
	/// Screening gets at most so many windows for each of the other rounds'.
	SCREENING_TO_DIRECT = 2,
	LINES_IN_ROUND = 6,
	LINES_IN_ROUND_OF_RUNS = 4,
	FUNCTIONS_IN_ROUND = 2,
	REFERENCES_IN_ROUND = 3,
	ROUNDS_BEFORE_STEPS = 5,
	ROUNDS_BEFORE_SLOW_PROBE = 4,
	/// Of what is no longer urgent, one round in so many still has some.
	ROUTINE_ROUNDS = 4,
};

static const int curve_percents[] = {25, 75};

static int main_percent(const struct round_planner *planner)
{
	int fixed = planner->options.fixed_speedup_percent;
	return fixed == NO_FIXED_SPEEDUP ? HALVING_PERCENT : fixed;
}

static uint32_t function_of(const struct round_planner *planner, struct frame_id line)
{
	return planner->profile->frames.items[line.index].function.index;
}

/// A long window shows whether a queue was still filling or draining in the short ones.
static bool needs_long_window(const struct round_planner *planner, const struct prospect *prospect)
{
	if (!prospect_is_notable(prospect) || planner->options.end_to_end)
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
	if (planner->has_slow_windows && survey->direct_rounds < ROUNDS_BEFORE_SLOW_PROBE &&
	    !(probe && probe->curve->outruns_other_work))
		return NULL;
	bool cannot_wait = probe && (probe->curve->evidence.has_lone_drift ||
				     (probe->curve->withheld == WITHHELD_UNSETTLED &&
				      probe->curve->evidence.longest_window_ns < LAG_WINDOW_NS));
	if (!cannot_wait && survey->long_windows_ns > LONG_WINDOWS_SHARE * survey->time_ns)
		return NULL;
	// One is made now and then in any case, so that a drift that was chance is outvoted.
	bool is_routine =
		survey->direct_rounds % (2 * ROUTINE_ROUNDS) == 1 && !planner->has_slow_windows;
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

static void add_speedup(const struct round_planner *planner, const struct prospect *prospect,
			int percent, round_draft *draft)
{
	draft_add_speedup(draft,
			  prospect->subject.is_function ? WINDOW_BUT_FUNCTION : WINDOW_BUT_LINE,
			  marks_of(planner, prospect->subject), percent);
	VEC_LAST(draft).leaves_surplus = curve_leaves_surplus(prospect->curve);
}

static bool gets_whole_curve(const struct round_planner *planner, const struct prospect *prospect)
{
	if (planner->options.fixed_speedup_percent != NO_FIXED_SPEEDUP || !prospect->curve ||
	    prospect->curve->withheld)
		return false;
	if (planner->options.is_fixed_line)
		return true;
	return prospect->curve->verdict == VERDICT_HELPS && prospect_is_notable(prospect) &&
	       prospect->rank < (prospect->subject.is_function ? 1 : BEST_LINES);
}

static bool lacks_steps(const struct round_planner *planner, const struct prospect *prospect)
{
	// A step may be withheld by itself, so they are not asked for without end.
	return prospect->curve && gets_whole_curve(planner, prospect) &&
	       prospect->curve->steps.count <= ARRAY_LENGTH(curve_percents) &&
	       prospect->curve->evidence.direct_rounds < 4 * planner_settled_rounds(planner);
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
		if (prospect_needs_slope(planner, prospect))
			draft_add_alone(round->draft,
					prospect->subject.is_function ? WINDOW_FUNCTION_ALONE
								      : WINDOW_LINE_ALONE,
					marks_of(planner, prospect->subject));
		round->has_slopes |= prospect_needs_slope(planner, prospect);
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
	size_t references = is_of_runs || planner->has_slow_windows ||
					    planner_settling_ns(planner) > 2 * FIRST_SLICE_NS
				    ? 1
				    : REFERENCES_IN_ROUND;
	for (size_t i = 1; i < references; i++)
		draft_add_reference(draft, slowdown_for_speedup(main_percent(planner)));
	for (size_t i = 1; round.has_slopes && i < references; i++)
		draft_add_reference(draft, FULL_SPEED);
	bool looks_for_blocked =
		planner->has_slow_windows
			? survey->direct_rounds % ROUTINE_ROUNDS == ROUTINE_ROUNDS - 1
			: survey->direct_rounds % 2 == 0;
	if (!is_of_runs && looks_for_blocked)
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
	return survey_needs_screening(survey) || survey->direct_rounds % 2 == 0;
}

void planner_review(struct round_planner *planner)
{
	round_planner_release(planner);
	planner->totals = line_totals_sum(planner->profile);
	planner->curves = curves_compute(planner->profile);
}

bool planner_add_round(struct round_planner *planner)
{
	AUTO(survey_release) struct survey survey = survey_take(planner);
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
		if (!planner_allows(planner, marks.items[i].line))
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
	if (!last || !planner_measures(planner, last->point))
		return NO_INDEX;
	uint32_t end = window_round_end(experiments, last->window);
	for (uint32_t i = last->window + 1; i < end; i++)
		if (!suits_options(planner, i))
			return NO_INDEX;
	return last->window + 1 < end ? last->window + 1 : NO_INDEX;
}

static bool has_urgent(const struct round_planner *planner, const prospect_list *prospects)
{
	VEC_FOREACH(prospect, prospects) {
		const struct curve *curve = prospect->curve;
		bool is_beyond_help =
			curve &&
			(curve->withheld == WITHHELD_OUTSIDE_WAIT ||
			 curve->withheld == WITHHELD_BY_THE_CLOCK ||
			 curve->withheld == WITHHELD_SHORT_THREADS) &&
			curve->evidence.direct_rounds >= 2 * planner_settled_rounds(planner);
		if (!is_beyond_help && (prospect->urgency > 1 || lacks_steps(planner, prospect)))
			return true;
	}
	return false;
}

bool planner_is_settled(const struct round_planner *planner)
{
	AUTO(survey_release) struct survey survey = survey_take(planner);
	if (survey.direct_rounds < planner_settled_rounds(planner))
		return false;
	bool has_curves = false;
	for (uint32_t i = 0; i < planner->curves.points.count; i++) {
		enum withheld reason = planner->curves.points.items[i].withheld;
		if (!planner_measures(planner, (struct point_id){i}))
			continue;
		if (reason == WITHHELD_FEW_ROUNDS || reason == WITHHELD_UNSETTLED)
			return false;
		has_curves |= reason == WITHHELD_NOT;
	}
	if (!has_curves)
		return survey.direct_rounds >= 2 * (size_t)planner_settled_rounds(planner);
	return !has_urgent(planner, &survey.lines) && !has_urgent(planner, &survey.functions) &&
	       !survey_needs_screening(&survey) && !find_probe(planner, &survey);
}

void round_planner_release(struct round_planner *planner)
{
	line_totals_release(&planner->totals);
	curves_release(&planner->curves);
}
