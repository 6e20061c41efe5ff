#include "analysis/causal/gains.h"

#include <sys/param.h>

/// Allowances for the method's own error, beside the noise: in any case, as a share of the gain,
/// and as a share of what the self-check exceeds 1 by.
#define LEAST_ALLOWANCE 0.004
#define ALLOWANCE_OF_GAIN 0.04
#define ALLOWANCE_OF_EXCESS 0.35
/// Sparing a busy line changes how threads are placed and woken, even if it gains nothing. So its
/// allowance is that of this share of its greatest gain, or of the speed-up if that is less.
#define LEAST_GAIN_AT_STAKE 0.5
/// Screening cannot see another thread taking over the lead just as one line is sped up.
#define SCREENING_DOUBT_OF_GAIN 0.1
/// With a wider margin, a headline is withheld, and a step left out.
#define WIDEST_HEADLINE_MARGIN 0.10
#define WIDEST_STEP_MARGIN 0.15
/// A gain below this is none to speak of, and one within this is as good as none.
#define LEAST_EFFECT 0.01
#define NO_EFFECT_BOUND 0.04
/// Where there is a queue, this much is too much.
#define LAG_BEHIND_QUEUE 0.03
/// Only the first long window may have drained a deep queue. One as long as this would have too.
#define CLEARING_WINDOW_NS (200 * FIRST_SLICE_NS)
/// Delays come in whole samples, and where threads meet, the latest counts. That takes up to this
/// share of a sample from the time saved for each visit, and this share of the gain.
#define JITTER_IN_SAMPLES 0.15
#define JITTER_OF_GAIN 0.35
/// Once threads are level, hotseat finds no idle CPU, and holds one up for this share of the time.
#define OWN_DISTURBANCE 0.01
#define DOUBT_OF_SURE_SURPLUS 0.05
/// A gain that the starts of threads may have cut by more than this is withheld.
#define GREATEST_DILUTION 0.05
/// A wait that is hidden for less than this share of the time is taken for noise.
#define LEAST_HIDDEN_WAIT 0.12

enum {
	HEADLINE_PERCENT = 50,
	LEAST_ROUNDS = 3,
	LEAST_SCREENED_ROUNDS = 2,
	LEAST_WHOLE_RUNS = 2,
};

struct subject_data {
	const struct gain_context *context;
	const struct contrast *contrasts;
	size_t count;
	const struct curve *curve;
};

/// The one with the most rounds, or NULL.
static const struct contrast *find_contrast(const struct subject_data *data,
					    enum contrast_kind kind, int speedup_percent)
{
	const struct contrast *best = NULL;
	for (const struct contrast *contrast = data->contrasts;
	     contrast < data->contrasts + data->count; contrast++)
		if (contrast->kind == kind && contrast->speedup_percent == speedup_percent &&
		    (!best || contrast->rounds > best->rounds))
			best = contrast;
	return best;
}

static uint32_t rounds_of(const struct contrast *contrast)
{
	return contrast ? contrast->rounds : 0;
}

static double noise_of(const struct contrast *contrast)
{
	return contrast ? estimate_margin(contrast->mean) : INFINITY;
}

static uint32_t least_rounds(const struct subject_data *data)
{
	return data->context->costs->kind == POINT_END_TO_END ? LEAST_WHOLE_RUNS : LEAST_ROUNDS;
}

static struct estimate self_check_at(const struct gain_context *context, uint32_t slowdown)
{
	for (size_t i = 0; i < context->self_check_count; i++)
		if (context->self_checks[i].slowdown == slowdown)
			return context->self_checks[i].mean;
	return estimate_around(1, INFINITY);
}

/// The gain if all of the line's time were on the critical path.
static double greatest_gain(const struct subject_data *data, int speedup_percent)
{
	const struct window_costs *costs = data->context->costs;
	double in_flight = costs->kind == POINT_LATENCY && costs->plain.in_flight_ns > 0
				   ? costs->plain.in_flight_ns / costs->plain.duration_ns
				   : 1;
	// The plain windows may have missed a phase.
	double busy_cpus = fmax(data->curve->busy_cpus,
				data->context->goes_by_work ? data->curve->time_share : 0);
	return speedup_percent / 100.0 * busy_cpus / fmin(in_flight, 1);
}

/// A line that is critical in all of the screening windows, or in none, is so for any speed-up.
static double screening_doubt(const struct subject_data *data, const struct contrast *screened)
{
	if (!screened)
		return INFINITY;
	double gain = screened->mean.value;
	double to_critical = fabs(greatest_gain(data, screened->speedup_percent) - gain);
	return fmin(fabs(gain), to_critical) + SCREENING_DOUBT_OF_GAIN * fabs(gain);
}

/// Each counts by the inverse square of its margin.
static struct contrast blend_contrasts(const struct subject_data *data,
				       const struct contrast *direct,
				       const struct contrast *screened)
{
	double direct_margin = noise_of(direct);
	double screened_margin = noise_of(screened) + screening_doubt(data, screened);
	double both = hypot(direct_margin, screened_margin);
	struct contrast blend = *direct;
	double weight = pow(direct_margin / both, 2);
	blend.mean = estimate_around(direct->mean.value +
					     weight * (screened->mean.value - direct->mean.value),
				     direct_margin * screened_margin / both);
	return blend;
}

/// The line's own windows, together with screening if that agrees. It has no rounds if there are
/// neither.
static struct contrast choose_contrast(const struct subject_data *data, int speedup_percent)
{
	const struct contrast *direct = find_contrast(data, CONTRAST_DIRECT, speedup_percent);
	const struct contrast *screened = find_contrast(data, CONTRAST_SCREENED, speedup_percent);
	if (!direct && !screened)
		return (struct contrast){.mean = estimate_around(0, INFINITY)};
	if (!direct || !screened)
		return direct ? *direct : *screened;
	if (direct->rounds < least_rounds(data))
		return screened->rounds >= MIN(direct->rounds, LEAST_SCREENED_ROUNDS) ? *screened
										      : *direct;
	double noise = hypot(noise_of(direct), noise_of(screened));
	bool agree = fabs(direct->mean.value - screened->mean.value) <= noise;
	return agree && isfinite(noise) && noise > 0 ? blend_contrasts(data, direct, screened)
						     : *direct;
}

/// What it takes hotseat to follow new threads is part of the cost, and no line's to cut.
static double dilution_by_starts(const struct gain_context *context, double gain)
{
	const double greatest_share = 0.5;
	double share = fmin(context->start_share, greatest_share);
	return fmax(gain, 0) * share / (1 - share);
}

static struct curve_step make_step(const struct subject_data *data, const struct contrast *contrast)
{
	// A wait in series is not slowed, so it is a smaller share of the slowed cost than it is of
	// the plain one. An excess over 1 is the delays' doing, and no part of the program.
	struct estimate check = self_check_at(data->context, contrast->slowdown);
	double scale = fmin(check.value, 1);
	double gain = contrast->mean.value * scale;
	double noise = noise_of(contrast) * scale;
	if (check.low < 1 && gain != 0)
		noise = hypot(noise, gain * fmin(estimate_margin(check), 1 - fmax(check.low, 0)));

	double greatest = greatest_gain(data, contrast->speedup_percent);
	double at_stake = LEAST_GAIN_AT_STAKE * fmin(greatest, contrast->speedup_percent / 100.0);
	double allowance = LEAST_ALLOWANCE + ALLOWANCE_OF_GAIN * fmax(fabs(gain), at_stake) +
			   ALLOWANCE_OF_EXCESS * fmin(fmax(check.value - 1, 0), greatest);
	bool is_screened = contrast->kind == CONTRAST_SCREENED;
	if (is_screened)
		allowance += screening_doubt(data, contrast);
	struct estimate estimate = estimate_around(gain, hypot(noise, allowance));
	// Jitter matters only where another thread comes close to taking over.
	double jitter = fmin(JITTER_IN_SAMPLES * data->context->sample_share + OWN_DISTURBANCE,
			     JITTER_OF_GAIN * gain);
	double room = fmin(greatest, contrast->speedup_percent / 100.0) - gain;
	estimate.high = gain + hypot(estimate.high - gain, fmax(0, fmin(jitter, room)));
	estimate.high += dilution_by_starts(data->context, gain);
	// More than the line's own time can be gained only at another's expense, which is rare.
	if (greatest < gain) {
		bool is_sure = estimate.low >= greatest;
		estimate.value = is_sure ? gain : greatest;
		estimate.low -= fmin(gain - greatest, is_sure ? DOUBT_OF_SURE_SURPLUS : INFINITY);
	}
	if (!data->context->goes_by_work)
		estimate = estimate_times(estimate, data->curve->presence);
	return (struct curve_step){contrast->speedup_percent / 100.0, estimate, contrast->rounds,
				   is_screened};
}

/// The share of the plain time in a paced wait that the self-check did not find in series.
static double hidden_wait(const struct gain_context *context)
{
	if (!context->main_check)
		return 0;
	double slowdown = (double)context->main_check->slowdown / FULL_SPEED;
	double in_series = fmax(0, 1 - context->main_check->mean.value) / (1 - 1 / slowdown);
	return context->paced_wait.low - in_series > LEAST_HIDDEN_WAIT
		       ? context->paced_wait.value - in_series
		       : 0;
}

/// Slowing the rest shrinks a wait that runs beside the line, which can only overstate the gain.
/// Two things bound it: the cost cannot fall below the wait, and since the cost is convex in the
/// line's time, not faster than it grows when the line is slowed alone.
static enum withheld bound_by_outside_world(const struct subject_data *data,
					    struct curve_step *step)
{
	const struct gain_context *context = data->context;
	struct estimate *gain = &step->gain;
	if (gain->value < NOTABLE_GAIN || !context->main_check)
		return WITHHELD_NOT;

	const struct contrast *slope = find_contrast(data, CONTRAST_SLOPE, 0);
	struct estimate bound = estimate_around(1, 0);
	bool has_slope = rounds_of(slope) >= least_rounds(data);
	if (has_slope)
		bound = estimate_around(step->speedup * fmax(slope->mean.value, 0),
					step->speedup * estimate_margin(slope->mean));
	double hidden = hidden_wait(context);
	struct estimate awake = estimate_around(1 - context->paced_wait.value,
						estimate_margin(context->paced_wait));
	if (hidden > 0 && awake.high < bound.high)
		bound = awake;

	if (bound.high < NOTABLE_GAIN + LEAST_EFFECT && bound.high < gain->low) {
		double high = fmax(bound.high, LEAST_EFFECT);
		*gain = (struct estimate){bound.value / 2, -LEAST_EFFECT, high};
		return WITHHELD_NOT;
	}
	if (bound.high < gain->low ||
	    (hidden > 0 && context->paced_wait.value > (1 - gain->value) / 2))
		return WITHHELD_OUTSIDE_WAIT;
	if (hidden > 0)
		gain->low = fmin(gain->low, fmax(0, gain->low - hidden * step->speedup));
	bool needs_slope = context->main_check->mean.high < OUTSIDE_WORLD_CHECK;
	return needs_slope && !has_slope ? WITHHELD_FEW_ROUNDS : WITHHELD_NOT;
}

/// Such work is like a sleep that no look finds, and its own lines seem to have no effect. Only a
/// gain that the line's slope bears out can be trusted beside it.
static bool is_upset_by_clock(const struct subject_data *data, const struct curve_step *step)
{
	return data->context->has_work_by_clock &&
	       (step->gain.value < NOTABLE_GAIN ||
		data->context->main_check->mean.high >= OUTSIDE_WORLD_CHECK);
}

static enum withheld judge_step(const struct subject_data *data, struct curve_step *step,
				double widest_margin)
{
	double dilution = dilution_by_starts(data->context, step->gain.value);
	if (step->rounds >= least_rounds(data) && dilution > GREATEST_DILUTION)
		return WITHHELD_SHORT_THREADS;
	if (step->rounds < (step->is_screened ? LEAST_SCREENED_ROUNDS : least_rounds(data)) ||
	    !(estimate_margin(step->gain) <= widest_margin))
		return WITHHELD_FEW_ROUNDS;
	enum withheld reason = bound_by_outside_world(data, step);
	return !reason && is_upset_by_clock(data, step) ? WITHHELD_BY_THE_CLOCK : reason;
}

static bool is_gain(const struct contrast *contrast)
{
	return contrast->kind == CONTRAST_DIRECT || contrast->kind == CONTRAST_SCREENED;
}

/// -1 if there is none.
static int find_headline_percent(const struct subject_data *data)
{
	int best = -1;
	for (size_t i = 0; i < data->count; i++) {
		int percent = data->contrasts[i].speedup_percent;
		if (is_gain(&data->contrasts[i]) && percent >= 0 &&
		    (best < 0 || abs(percent - HEADLINE_PERCENT) < abs(best - HEADLINE_PERCENT)))
			best = percent;
	}
	return best;
}

static struct long_windows find_long_windows(const struct subject_data *data)
{
	VEC_FOREACH(seen, &data->context->costs->long_windows)
		if (seen->subject_key == data->contrasts->subject_key)
			return *seen;
	return (struct long_windows){0};
}

static struct evidence gather_evidence(const struct subject_data *data, int percent)
{
	const struct contrast *direct = find_contrast(data, CONTRAST_DIRECT, percent);
	const struct contrast *screened = find_contrast(data, CONTRAST_SCREENED, percent);
	struct evidence evidence = {
		.direct_rounds = rounds_of(direct),
		.alone_rounds = rounds_of(find_contrast(data, CONTRAST_SLOPE, 0)),
		.noise = estimate_margin(choose_contrast(data, percent).mean),
		.direct_noise = noise_of(direct),
		.screening_doubt = screening_doubt(data, screened),
	};
	const struct contrast *work = find_contrast(data, CONTRAST_WORK, percent);
	if (work && data->context->costs->kind != POINT_END_TO_END)
		evidence.work_lag = work->mean.value;
	struct long_windows seen = find_long_windows(data);
	evidence.long_windows = seen.count;
	evidence.longest_window_ns = seen.longest_ns;
	// A second that does not drift may have met a fuller queue, so it takes a third.
	evidence.has_lone_drift = seen.has_lone_drift || (seen.drifted == 1 && seen.count <= 2);
	return evidence;
}

/// Behind a queue, the stages must have done the same work for each visit as they do otherwise.
static bool is_unsettled(const struct subject_data *data)
{
	const struct curve *curve = data->curve;
	struct long_windows seen = find_long_windows(data);
	bool has_queue =
		seen.drifted >= 2 || (seen.drifted == 1 && seen.longest_ns < CLEARING_WINDOW_NS);
	return !data->context->costs->has_settled || curve->evidence.has_lone_drift ||
	       (has_queue &&
		curve->evidence.work_lag >= (seen.drifted >= 2 ? LAG_BEHIND_QUEUE : NOTABLE_LAG));
}

enum verdict gain_verdict(struct estimate gain)
{
	if (gain.low > 0 && gain.value >= LEAST_EFFECT)
		return VERDICT_HELPS;
	if (gain.high < 0 && gain.value <= -LEAST_EFFECT)
		return VERDICT_HURTS;
	return gain.low >= -NO_EFFECT_BOUND && gain.high <= NO_EFFECT_BOUND ? VERDICT_NO_EFFECT
									    : VERDICT_UNCLEAR;
}

static void add_steps(const struct subject_data *data, int headline_percent, struct curve *curve)
{
	for (int percent = 0; percent <= 100; percent++) {
		struct contrast contrast = choose_contrast(data, percent);
		if (contrast.rounds == 0)
			continue;
		struct curve_step step = make_step(data, &contrast);
		if (percent == headline_percent)
			VEC_PUSH(&curve->steps, curve->headline);
		else if (!judge_step(data, &step, WIDEST_STEP_MARGIN))
			VEC_PUSH(&curve->steps, step);
	}
}

void gains_fill_curve(const struct gain_context *context, const struct contrast *contrasts,
		      size_t count, struct curve *curve)
{
	struct subject_data data = {context, contrasts, count, curve};
	int percent = find_headline_percent(&data);
	curve->evidence = gather_evidence(&data, percent);
	if (percent < 0) {
		curve->withheld = WITHHELD_FEW_ROUNDS;
		return;
	}
	struct contrast headline = choose_contrast(&data, percent);
	curve->headline = make_step(&data, &headline);
	if (!curve->withheld)
		curve->withheld = judge_step(&data, &curve->headline, WIDEST_HEADLINE_MARGIN);

	bool is_notable = curve->headline.gain.value >= NOTABLE_GAIN;
	// The first rounds must be taken at their word, as a queue has to be looked for early.
	const struct contrast *work = find_contrast(&data, CONTRAST_WORK, percent);
	bool is_lag_sure = work && (work->rounds < LEAST_ROUNDS || work->mean.low > 0 ||
				    find_long_windows(&data).drifted > 0);
	curve->outruns_other_work =
		is_notable && is_lag_sure && curve->evidence.work_lag >= NOTABLE_LAG;
	if (!curve->withheld && is_notable && is_unsettled(&data))
		curve->withheld = WITHHELD_UNSETTLED;
	if (curve->withheld)
		return;
	curve->verdict = gain_verdict(curve->headline.gain);
	add_steps(&data, percent, curve);
}
