/// Takes stock before a round: which lines and functions to try, and how badly each needs it.
#pragma once

#include "causal/rounds.h"

enum {
	/// These get windows of their own in any case, and whole curves.
	BEST_LINES = 3
};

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

/// Guard the result with survey_release(). It is valid until the planner's next review.
struct survey survey_take(const struct round_planner *planner);
void survey_release(struct survey *survey);
/// The lines that are left to screening have not settled.
bool survey_needs_screening(const struct survey *survey);

/// It has a curve, with a gain that matters.
bool prospect_is_notable(const struct prospect *prospect);
/// Its gain needs the bound that comes from slowing it alone.
bool prospect_needs_slope(const struct round_planner *planner, const struct prospect *prospect);

/// Whether the options leave the line, or the point, to experiments.
bool planner_allows(const struct round_planner *planner, struct frame_id line);
bool planner_measures(const struct round_planner *planner, struct point_id point);
/// That of the point on which the subject has the most effect, or NULL.
const struct curve *planner_find_curve(const struct round_planner *planner,
				       struct curve_subject subject);
/// The fewest rounds after which a gain may be settled.
uint32_t planner_settled_rounds(const struct round_planner *planner);
