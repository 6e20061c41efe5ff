#include "analysis/causal/work_progress.h"

#include "base/statistics.h"

/// Work that is all for the visits may still lag by this much, and by this share of the gain.
#define HARMLESS_LAG 0.01
#define HARMLESS_LAG_OF_GAIN 0.1
/// The same for the odds that work is in the spared lines, and how much they rise otherwise.
#define HARMLESS_MIX_OF_GAIN 0.25
#define MIX_OF_GAIN 2
/// How much spinning, or work by the clock, typically adds to a visit when everything is slowed.
#define LAG_OF_SLOWING 0.3
/// The visits contradict the work if the lags are e to this power more likely so: all of them
/// together, and that of one line among the many.
#define EVIDENCE_AGAINST_ALL 1.0
#define EVIDENCE_AGAINST_ONE 5.0
/// The share of the gains that a small thread with work of its own may take away.
#define USUAL_SMALL_LAG 0.08
#define NEARLY_ALL 0.95
#define MARGIN_IN_ERRORS 2

/// The logarithm of the factor by which an experiment changes the work for each visit is
/// `sum / weight`. Its variance is that of one window over `weight`.
struct lag {
	double sum;
	double weight;
};

struct mix {
	struct moments shares;
	double usual_share;
};

struct lags {
	const struct profile *profile;
	const struct line_totals *totals;
	const struct window_costs *costs;
	const contrast_list *contrasts;
	/// By contrast.
	struct lag *of_contrasts;
	struct lag of_plain;
	/// By contrast: the marked lines' share of the work in its windows, and their usual one.
	struct mix *mixes;
	double squares;
	double degrees;
};

static void lags_release(struct lags *lags)
{
	free(lags->of_contrasts);
	free(lags->mixes);
}

/// NaN for a window that is not compared.
static double log_work_per_visit(const struct lags *lags, uint32_t window)
{
	const struct slice_sum *sum = &lags->costs->windows[window];
	if (window_is_free(&lags->profile->experiments.windows.items[window]) || sum->work_ns == 0)
		return NAN;
	return sum->visits > 0 ? log(sum->work_ns / sum->visits) : NAN;
}

static double usual_marked_share(const struct profile *profile, const struct line_totals *totals,
				 uint32_t window)
{
	struct mark_list marks = window_marks(&profile->experiments, window);
	double share = 0;
	for (size_t i = 0; i < marks.count; i++) {
		const struct line_total *total =
			line_totals_find(totals, profile, marks.items[i].line, false);
		share += total ? total->time_share : 0;
	}
	return share;
}

static void add_mix(struct lags *lags, struct contrast wanted, uint32_t window)
{
	const struct contrast *found = contrasts_find(lags->contrasts, wanted);
	if (!found)
		return;
	struct mix *mix = &lags->mixes[found - lags->contrasts->items];
	const struct slice_sum *sum = &lags->costs->windows[window];
	moments_add(&mix->shares, sum->marked_ns / sum->work_ns);
	mix->usual_share = usual_marked_share(lags->profile, lags->totals, window);
}

static void add_lag(struct lags *lags, struct contrast wanted, struct lag lag)
{
	const struct contrast *found = contrasts_find(lags->contrasts, wanted);
	if (!found)
		return;
	lags->of_contrasts[found - lags->contrasts->items].sum += lag.sum;
	lags->of_contrasts[found - lags->contrasts->items].weight += lag.weight;
}

/// A window's distance from the mean of its round shows only a part of its lag, which is the
/// weight.
static void add_window(struct lags *lags, uint32_t index, struct lag lag)
{
	const struct experiments *experiments = &lags->profile->experiments;
	const struct window *window = &experiments->windows.items[index];
	struct contrast wanted = {.subject_key = window_subject_key(lags->profile, index),
				  .kind = CONTRAST_DIRECT,
				  .speedup_percent = window_speedup_percent(window),
				  .slowdown = window->other_slowdown};
	if (window->kind == WINDOW_PLAIN) {
		lags->of_plain.sum += lag.sum;
		lags->of_plain.weight += lag.weight;
	} else if (window->kind == WINDOW_SCREEN) {
		struct mark_list marks = window_marks(experiments, index);
		wanted.kind = CONTRAST_SCREENED;
		for (size_t i = 0; i < marks.count; i++) {
			wanted.subject_key = subject_key(lags->profile, marks.items[i].line, false);
			add_lag(lags, wanted, (struct lag){lag.sum, 0.5});
		}
	} else {
		add_lag(lags, wanted, lag);
		add_mix(lags, wanted, index);
	}
}

static void add_round(struct lags *lags, uint32_t first, uint32_t end)
{
	struct moments round = {0};
	for (uint32_t i = first; i < end; i++)
		if (!isnan(log_work_per_visit(lags, i)))
			moments_add(&round, log_work_per_visit(lags, i));
	if (round.count < 2)
		return;
	lags->squares += round.squares;
	lags->degrees += (double)round.count - 1;
	for (uint32_t i = first; i < end; i++)
		if (!isnan(log_work_per_visit(lags, i)))
			add_window(lags, i,
				   (struct lag){log_work_per_visit(lags, i) - round.mean,
						1 - 1 / (double)round.count});
}

static struct lags find_lags(const struct profile *profile, const struct line_totals *totals,
			     const struct window_costs *costs, const contrast_list *contrasts)
{
	struct lags lags = {
		.profile = profile,
		.totals = totals,
		.mixes = memory_new(contrasts->count, sizeof(*lags.mixes)),
		.costs = costs,
		.contrasts = contrasts,
		.of_contrasts = memory_new(contrasts->count, sizeof(*lags.of_contrasts)),
	};
	for (uint32_t first = 0, end; first < profile->experiments.windows.count; first = end) {
		end = window_round_end(&profile->experiments, first);
		add_round(&lags, first, end);
	}
	return lags;
}

static double window_variance(const struct lags *lags)
{
	const double least = 1e-6;
	return fmax(lags->squares / lags->degrees, least);
}

/// The logarithm of how much more likely a shift is if shifts are about `size`, than if there are
/// none.
static double weigh_shift(double shift, double variance, double size)
{
	double if_some = variance + size * size;
	return (shift * shift * (1 / variance - 1 / if_some) - log(if_some / variance)) / 2;
}

static double evidence_of(const struct lags *lags, struct lag lag, double size)
{
	if (lag.weight == 0)
		return 0;
	// A window with more visits has a higher mean logarithm, by up to half the variance.
	double variance = window_variance(lags);
	double harmless = HARMLESS_LAG + size * (HARMLESS_LAG_OF_GAIN + variance / 2);
	return weigh_shift(lag.sum / lag.weight, variance / lag.weight + harmless * harmless, size);
}

/// If a line's work is of no use, its lag undoes all of its gain.
static double lag_at_stake(const struct contrast *contrast)
{
	const double greatest_gain = 0.9;
	return -log(1 - fmin(fabs(contrast->mean.value), greatest_gain));
}

/// A thread that is not held in step with the others does more of all the work when it is spared.
/// That shows even where the visits are too uneven to tell.
static double evidence_of_mix(const struct mix *mix, double size)
{
	if (mix->shares.count < 2)
		return 0;
	double leeway = fmax(0, mix->usual_share * (1 - mix->usual_share));
	double error = estimate_margin(moments_estimate(&mix->shares)) / MARGIN_IN_ERRORS;
	double harmless = HARMLESS_LAG + leeway * size * HARMLESS_MIX_OF_GAIN;
	return weigh_shift(fmax(0, mix->shares.mean - mix->usual_share),
			   error * error + harmless * harmless, MIX_OF_GAIN * leeway * size);
}

/// Then all threads keep step anyway, which says nothing of what else holds them.
static bool spares_nearly_all(const struct lags *lags, size_t contrast)
{
	return lags->mixes[contrast].usual_share > NEARLY_ALL;
}

/// How far the gain may be off, as the spared lines surely had more of the work than is theirs.
static double doubt_of_mix(const struct mix *mix, const struct contrast *contrast)
{
	struct estimate share = moments_estimate(&mix->shares);
	return MIX_OF_GAIN * fmax(0, share.low - mix->usual_share) * contrast->speedup_percent /
	       100;
}

static double evidence_of_all(const struct lags *lags)
{
	double evidence = evidence_of(lags, lags->of_plain, LAG_OF_SLOWING);
	for (size_t i = 0; i < lags->contrasts->count; i++) {
		double size = lag_at_stake(&lags->contrasts->items[i]);
		double own = evidence_of(lags, lags->of_contrasts[i], size) +
			     evidence_of_mix(&lags->mixes[i], size);
		evidence += spares_nearly_all(lags, i) ? fmax(0, own) : own;
	}
	return evidence;
}

/// The share of the gains that the visits fail to bear out, or could fail to unnoticed.
static double unconfirmed_share(const struct lags *lags)
{
	double products = 0;
	double squares = 0;
	for (size_t i = 0; i < lags->contrasts->count; i++) {
		double at_stake = lag_at_stake(&lags->contrasts->items[i]);
		products += at_stake * lags->of_contrasts[i].sum;
		squares += at_stake * at_stake * lags->of_contrasts[i].weight;
	}
	double share = fmin(1, hypot(products / squares, sqrt(window_variance(lags) / squares)));
	// Mostly either much of the work lags or none, so what speaks against much says more.
	double chance = 1 / (1 + exp(EVIDENCE_AGAINST_ALL - evidence_of_all(lags)));
	return fmax(fmin(share, USUAL_SMALL_LAG), share * sqrt(2 * chance));
}

static void widen(struct contrast *contrast, double allowance)
{
	contrast->mean = estimate_around(contrast->mean.value,
					 hypot(estimate_margin(contrast->mean), allowance));
}

static void allow_for_lags(const struct lags *lags, contrast_list *contrasts)
{
	// Nothing runs beside a serial program.
	double share = window_costs_are_serial(lags->costs) ? 0 : unconfirmed_share(lags);
	for (size_t i = 0; i < contrasts->count; i++) {
		struct contrast *contrast = &contrasts->items[i];
		struct lag lag = lags->of_contrasts[i];
		if (lag.weight == 0)
			continue;
		if (evidence_of(lags, lag, lag_at_stake(contrast)) <= EVIDENCE_AGAINST_ONE) {
			double own_share =
				spares_nearly_all(lags, i) ? fmin(share, USUAL_SMALL_LAG) : share;
			widen(contrast, own_share * contrast->mean.value);
			widen(contrast, doubt_of_mix(&lags->mixes[i], contrast));
			continue;
		}
		double margin = MARGIN_IN_ERRORS * sqrt(window_variance(lags) / lag.weight);
		contrast->mean =
			estimate_around(1 - (1 - contrast->mean.value) * exp(lag.sum / lag.weight),
					hypot(estimate_margin(contrast->mean), margin));
	}
}

/// By window: what it saved by meeting more of its marked lines than windows do on average, as a
/// share of its reference's cost. The caller frees the result.
static double *find_luck(const struct profile *profile, const struct line_totals *totals,
			 const struct window_costs *costs)
{
	const struct experiments *experiments = &profile->experiments;
	double *luck = memory_new(experiments->windows.count, sizeof(*luck));
	for (uint32_t i = 0; i < experiments->windows.count; i++) {
		const struct window *window = &experiments->windows.items[i];
		const struct slice_sum *sum = &costs->windows[i];
		if (sum->work_ns == 0)
			continue;
		double surplus =
			sum->marked_ns / sum->work_ns - usual_marked_share(profile, totals, i);
		luck[i] = surplus * (1 - (double)window->marked_slowdown / window->other_slowdown);
	}
	return luck;
}

/// Luck evens out, and then its size does not matter. Where it has not, as for a line whose phase
/// the experiments missed, the gain rests on the guess that the line is like any other.
static void allow_for_luck(contrast_list *contrasts, const contrast_list *with_luck)
{
	VEC_FOREACH(contrast, contrasts) {
		const struct contrast *raw = contrasts_find(with_luck, *contrast);
		double shift = raw ? fabs(contrast->mean.value - raw->mean.value) : 0;
		if (shift > 0)
			widen(contrast, shift * fmin(1, shift / fabs(contrast->mean.value)));
	}
}

bool work_progress_compare(const struct profile *profile, const struct line_totals *totals,
			   const struct window_costs *costs, contrast_list *out)
{
	if (!costs->is_uneven)
		return false;
	AUTO(window_costs_release)
	struct window_costs by_work = window_costs_by_work(&profile->experiments, costs);
	AUTO(vec_release) contrast_list with_luck = contrasts_take(profile, &by_work);
	by_work.luck = find_luck(profile, totals, costs);
	AUTO(vec_release) contrast_list contrasts = contrasts_take(profile, &by_work);

	AUTO(lags_release) struct lags lags = find_lags(profile, totals, costs, &with_luck);
	if (lags.degrees == 0 || contrasts.count != with_luck.count ||
	    evidence_of_all(&lags) > EVIDENCE_AGAINST_ALL)
		return false;
	allow_for_luck(&contrasts, &with_luck);
	allow_for_lags(&lags, &contrasts);
	*out = contrasts;
	contrasts = (contrast_list){0};
	return true;
}
