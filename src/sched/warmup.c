#include "sched/warmup.h"

#include "base/random.h"
#include "base/statistics.h"

/// A reference is chosen from dozens, so it must gain by so many standard errors to be preferred.
#define CAUTION 3.0

enum {
	BAND_PARTS = 64,
	/// Cold samples must come from so many slices, or they may be a phase of the program.
	MIN_COLD_SLICES = 16,
	/// The reference must be as certain as a count of so many.
	MIN_REFERENCE_COUNT = 8,
	/// And it must have so many samples, or a fifth of all.
	AMPLE_REFERENCE_SAMPLES = 200,
	/// The oldest eighth may be left out of the reference: turns that were slow for some other
	/// reason last longest, and so gather there.
	OLDEST_BANDS = 3,
};

/// Where each band ends, in BAND_PARTS.
static const uint8_t band_ends[AGE_BANDS] = {1, 2, 4, 8, 16, 24, 32, 40, 48, 52, 56, 60, 62, 64};

size_t warmup_fold(const struct aged_sample *sample)
{
	struct random random = {sample->slice};
	return random_below(&random, WARMUP_FOLDS);
}

size_t warmup_band(size_t rank, size_t count)
{
	size_t band = 0;
	while (rank * BAND_PARTS >= band_ends[band] * count)
		band++;
	return band;
}

struct warm_bands warmup_allowed_starts(struct sample_span span)
{
	AUTO(index_map_release) struct index_map slices = {0};
	struct warm_bands allowed = {AGE_BANDS, AGE_BANDS};
	for (size_t i = 0; i < span.count; i++) {
		size_t band = warmup_band(i, span.count);
		if (span.items[i]->age_ns > WARMUP_HORIZON_NS) {
			allowed.end = band + 1;
			break;
		}
		if (slices.count == MIN_COLD_SLICES)
			continue;
		index_map_put(&slices, span.items[i]->slice, 0);
		if (slices.count == MIN_COLD_SLICES)
			allowed.first = band + 1;
	}
	return allowed;
}

void work_sum_add(struct work_sum *sum, struct work_sum more)
{
	sum->samples += more.samples;
	sum->work += more.work;
	sum->squares += more.squares;
}

struct work_sum work_curve_sum(const struct work_curve *curve, size_t first, size_t end)
{
	struct work_sum sum = {0};
	for (size_t band = first; band < end; band++)
		work_sum_add(&sum, curve->bands[band]);
	return sum;
}

static double work_variance(struct work_sum sum)
{
	return sum.samples > 0 ? fmax(0, sum.squares - sum.work * sum.work / sum.samples) : 0;
}

/// The loss less some standard errors, or -INFINITY if the reference is too thin.
static double cautious_loss(const struct work_curve *curve, struct warm_bands bands)
{
	struct work_sum cold = work_curve_sum(curve, 0, bands.first);
	struct work_sum warm = work_curve_sum(curve, bands.first, bands.end);
	double least =
		fmin(AMPLE_REFERENCE_SAMPLES, work_curve_sum(curve, 0, AGE_BANDS).samples / 5);
	if (warm.samples < least || warm.work <= 0 ||
	    warm.work * warm.work < MIN_REFERENCE_COUNT * warm.squares)
		return -INFINITY;
	double speed = warm.work / warm.samples;
	double leverage = cold.work / warm.work;
	double variance = work_variance(cold) + leverage * leverage * work_variance(warm);
	return cold.samples - (cold.work + CAUTION * sqrt(variance)) / speed;
}

bool warmup_fold_loss(const struct work_curve *others, const struct work_curve *fold,
		      struct warm_bands allowed, double *out)
{
	struct warm_bands best = {0};
	double best_loss = -INFINITY;
	for (size_t first = allowed.first; first < allowed.end; first++) {
		for (size_t end = AGE_BANDS; end > first && end >= AGE_BANDS - OLDEST_BANDS;
		     end--) {
			double loss = cautious_loss(others, (struct warm_bands){first, end});
			if (loss > best_loss) {
				best_loss = loss;
				best = (struct warm_bands){first, end};
			}
		}
	}
	if (best.end == 0)
		return false;

	struct work_sum reference = work_curve_sum(others, best.first, best.end);
	double speed = reference.work / reference.samples;
	double leverage = work_curve_sum(others, 0, best.first).work / reference.work;
	struct work_sum cold = work_curve_sum(fold, 0, best.first);
	struct work_sum warm = work_curve_sum(fold, best.first, best.end);
	// The second term corrects the others' speed by what this fold saw of it.
	*out = cold.samples - cold.work / speed + leverage * (warm.work / speed - warm.samples);
	return true;
}

struct warmup_loss warmup_total(const double losses[WARMUP_FOLDS])
{
	struct moments moments = {0};
	for (size_t fold = 0; fold < WARMUP_FOLDS; fold++)
		moments_add(&moments, losses[fold]);
	return (struct warmup_loss){.is_known = true,
				    .samples = WARMUP_FOLDS * moments.mean,
				    .variance = WARMUP_FOLDS * moments_variance(&moments)};
}

static struct warmup_loss loss_from_folds(struct sample_span span,
					  const struct work_curve folds[WARMUP_FOLDS])
{
	struct warm_bands allowed = warmup_allowed_starts(span);
	double losses[WARMUP_FOLDS];
	for (size_t fold = 0; fold < WARMUP_FOLDS; fold++) {
		struct work_curve others = {0};
		for (size_t other = 0; other < WARMUP_FOLDS; other++)
			for (size_t band = 0; band < AGE_BANDS && other != fold; band++)
				work_sum_add(&others.bands[band], folds[other].bands[band]);
		if (!warmup_fold_loss(&others, &folds[fold], allowed, &losses[fold]))
			return (struct warmup_loss){0};
	}
	return warmup_total(losses);
}

struct warmup_loss warmup_from_speeds(struct sample_span span, const double *speeds)
{
	struct work_curve folds[WARMUP_FOLDS] = {0};
	double measured[AGE_BANDS] = {0};
	double all[AGE_BANDS] = {0};
	for (size_t i = 0; i < span.count; i++) {
		all[warmup_band(i, span.count)]++;
		measured[warmup_band(i, span.count)] += !isnan(speeds[i]);
	}
	for (size_t i = 0; i < span.count; i++) {
		if (isnan(speeds[i]))
			continue;
		size_t band = warmup_band(i, span.count);
		double weight = all[band] / measured[band];
		double work = weight * speeds[i];
		work_sum_add(&folds[warmup_fold(span.items[i])].bands[band],
			     (struct work_sum){weight, work, work * speeds[i]});
	}
	return loss_from_folds(span, folds);
}

struct warmup_loss warmup_from_work(struct sample_span span, struct sample_span work)
{
	if (span.count == 0)
		return (struct warmup_loss){0};
	struct work_curve folds[WARMUP_FOLDS] = {0};
	for (size_t i = 0; i < span.count; i++)
		folds[warmup_fold(span.items[i])].bands[warmup_band(i, span.count)].samples++;
	// Both counts vary, each as Poisson's does. These squares give that variance.
	double square = 1 + 2 * (double)work.count / (double)span.count;
	size_t rank = 0;
	for (size_t i = 0; i < work.count; i++) {
		while (rank + 1 < span.count && span.items[rank]->age_ns < work.items[i]->age_ns)
			rank++;
		work_sum_add(
			&folds[warmup_fold(work.items[i])].bands[warmup_band(rank, span.count)],
			(struct work_sum){0, 1, square});
	}
	return loss_from_folds(span, folds);
}

struct ranked_value {
	double value;
	size_t age_rank;
};

static int compare_values(const void *left, const void *right)
{
	return COMPARE(((const struct ranked_value *)left)->value,
		       ((const struct ranked_value *)right)->value);
}

double warmup_age_correlation(const double *values, size_t count)
{
	AUTO(memory_release) struct ranked_value *sorted = memory_new(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++)
		sorted[i] = (struct ranked_value){values[i], i};
	qsort(sorted, count, sizeof(*sorted), compare_values);

	double middle = ((double)count - 1) / 2;
	double products = 0;
	double age_squares = 0;
	double value_squares = 0;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end].value == sorted[first].value)
			end++;
		double value_rank = (double)(first + end - 1) / 2 - middle;
		for (size_t i = first; i < end; i++) {
			double age_rank = (double)sorted[i].age_rank - middle;
			products += age_rank * value_rank;
			age_squares += age_rank * age_rank;
			value_squares += value_rank * value_rank;
		}
	}
	return value_squares > 0 ? products / sqrt(age_squares * value_squares) : 0;
}
