#include "gnn/loss.h"

#include <math.h>

#include "gnn/layers.h"

/// The weights of the loss's terms.
static const double SHARE_WEIGHT = 1;
static const double SOFT_SHARE_WEIGHT = 3;
static const double CUT_WEIGHT = 4;
static const double CALLS_WEIGHT = 3;
static const double RUNS_WEIGHT = 4;
static const double REGION_RUNS_WEIGHT = 6;
static const double REGION_RATIO_WEIGHT = 2;
/// A few functions hold most of a program's time, and a loss on plain shares learns from those
/// alone. Raising both predicted and measured shares to this power gives the lukewarm ones a say.
static const double SOFT_POWER = 0.5;
/// Errors in logarithms beyond these count linearly (Huber's loss).
static const double CALLS_TOLERANCE = 2;
static const double RATIO_TOLERANCE = 1;
/// The cut that matters: a tenth of the functions, and at least a few.
static const double CUT_SHARE = 0.1;
static const double LEAST_CUT = 3;
/// Keeps the logarithm of a predicted time finite.
static const double LEAST_TIME = 1e-100;

enum {
	/// Each halves the logarithm of the range.
	CUT_SEARCH_STEPS = 36
};

static size_t cell(uint32_t node, enum network_output column)
{
	return (size_t)node * OUTPUT_COUNT + column;
}

/// The cross-entropy between the measured and the predicted times, each raised to `power` and
/// made to sum to 1. Targets predicted to take no time have no node, and are left out.
/// Adds the derivatives by the predicted times' logarithms to `slopes`.
static double cross_entropy(const struct gnn_example *example, const double *predicted,
			    double power, double weight, double *slopes)
{
	double measured_total = 0;
	double predicted_total = 0;
	for (size_t t = 0; t < example->targets.count; t++)
		if (predicted[t] > 0) {
			measured_total += pow(example->targets.items[t].time, power);
			predicted_total += pow(predicted[t], power);
		}

	double loss = 0;
	for (size_t t = 0; measured_total > 0 && t < example->targets.count; t++)
		if (predicted[t] > 0) {
			double truth = pow(example->targets.items[t].time, power) / measured_total;
			double guess = pow(predicted[t], power) / predicted_total;
			loss -= truth * log(guess);
			slopes[t] += weight * power * (guess - truth);
		}
	return weight * loss;
}

/// How far a predicted time is above the cut, from 0 to 1.
static double above(double time, double cut)
{
	return time / (time + cut);
}

/// The time that has `wanted` of the predicted ones above it, where each counts by above().
static double find_cut(const double *predicted, size_t count, double wanted)
{
	double low = LEAST_TIME;
	double high = 1 / LEAST_TIME;
	for (int step = 0; step < CUT_SEARCH_STEPS; step++) {
		double middle = sqrt(low * high);
		double found = 0;
		for (size_t t = 0; t < count; t++)
			found += above(predicted[t], middle);
		*(found > wanted ? &low : &high) = middle;
	}
	return low;
}

/// The ranking loss: the logistic loss of each unit of measured time being above the cut. A hot
/// function that is well above it has nothing more to gain, however wrong its share.
static double cut_loss(const struct gnn_example *example, const double *predicted, double *slopes)
{
	size_t count = example->targets.count;
	double total = 0;
	double ranked = 0;
	for (size_t t = 0; t < count; t++) {
		total += predicted[t] > 0 ? example->targets.items[t].time : 0;
		ranked += predicted[t] > 0;
	}
	if (total == 0 || ranked <= LEAST_CUT)
		return 0;
	double cut = find_cut(predicted, count, fmax(CUT_SHARE * ranked, LEAST_CUT));

	double loss = 0;
	double cut_slope = 0;
	double crowd = 0;
	for (size_t t = 0; t < count; t++) {
		double height = above(predicted[t], cut);
		if (height == 0)
			continue;
		double weight = CUT_WEIGHT * example->targets.items[t].time / total;
		loss -= weight * log(height);
		slopes[t] -= weight * (1 - height);
		cut_slope += weight * (1 - height);
		crowd += height * (1 - height);
	}
	// The cut moves with the functions that are near it.
	for (size_t t = 0; crowd > 0 && t < count; t++) {
		double height = above(predicted[t], cut);
		slopes[t] += cut_slope * height * (1 - height) / crowd;
	}
	return loss;
}

static double credited_time(const struct gnn_credit *credit, struct tensor outputs, double longest)
{
	double time = exp(outputs.values[cell(credit->node, OUTPUT_TIME)] - longest);
	return credit->fraction * fmax(time, LEAST_TIME);
}

static double time_loss(const struct gnn_example *example, struct tensor outputs)
{
	double longest = -INFINITY;
	VEC_FOREACH(credit, &example->credits)
		longest = fmax(longest, outputs.values[cell(credit->node, OUTPUT_TIME)]);
	AUTO(memory_release) double *predicted = memory_new(example->targets.count, sizeof(double));
	VEC_FOREACH(credit, &example->credits)
		predicted[credit->target] += credited_time(credit, outputs, longest);

	AUTO(memory_release) double *slopes = memory_new(example->targets.count, sizeof(double));
	double loss = cross_entropy(example, predicted, 1, SHARE_WEIGHT, slopes);
	loss += cross_entropy(example, predicted, SOFT_POWER, SOFT_SHARE_WEIGHT, slopes);
	loss += cut_loss(example, predicted, slopes);

	VEC_FOREACH(credit, &example->credits)
		if (credit->fraction > 0)
			outputs.gradients[cell(credit->node, OUTPUT_TIME)] +=
				slopes[credit->target] * credited_time(credit, outputs, longest) /
				predicted[credit->target];
	return loss;
}

/// The loss of the log odds in one cell of a tensor.
static double logistic_loss(struct tensor tensor, size_t at, bool truth, double weight)
{
	float slope;
	float sign = truth ? 1 : -1;
	double loss = -curve_log_sigmoid(sign * tensor.values[at], &slope);
	tensor.gradients[at] -= weight * sign * slope;
	return weight * loss;
}

/// Errors beyond the tolerance count linearly, with a slope of `weight`.
static double huber_loss(struct tensor tensor, size_t at, double truth, double tolerance,
			 double weight)
{
	double error = tensor.values[at] - truth;
	double bounded = fmin(fmax(error, -tolerance), tolerance);
	tensor.gradients[at] += weight * bounded / tolerance;
	return weight * bounded * (error - bounded / 2) / tolerance;
}

static bool has_count(const struct gnn_target *target)
{
	return target->node != NO_INDEX && target->calls > 0;
}

/// The mean over the functions that were called.
static double calls_loss(const struct gnn_example *example, struct tensor outputs)
{
	size_t count = 0;
	VEC_FOREACH(target, &example->targets)
		count += has_count(target);

	double loss = 0;
	VEC_FOREACH(target, &example->targets) {
		if (!has_count(target))
			continue;
		loss += huber_loss(outputs, cell(target->node, OUTPUT_CALLS),
				   (log(target->calls) - LOG_CALLS_CENTRE) / LOG_CALLS_SCALE,
				   CALLS_TOLERANCE / LOG_CALLS_SCALE, CALLS_WEIGHT / (double)count);
	}
	return loss;
}

/// The mean logistic loss. Without counts, a function is taken to run if it was ever sampled.
static double runs_loss(const struct gnn_example *example, struct tensor outputs)
{
	double loss = 0;
	VEC_FOREACH(target, &example->targets)
		if (target->node != NO_INDEX)
			loss += logistic_loss(outputs, cell(target->node, OUTPUT_RUNS),
					      target->calls > 0 || target->time > 0,
					      RUNS_WEIGHT / (double)example->targets.count);
	return loss;
}

/// Whether each region ran if its parent did, and if so how often.
static double regions_loss(const struct gnn_example *example, struct network_outputs outputs)
{
	double loss = 0;
	VEC_FOREACH(count, &example->region_counts) {
		double weight = 1 / (double)example->region_counts.count;
		loss += logistic_loss(outputs.region_runs, count->region, count->runs > 0,
				      REGION_RUNS_WEIGHT * weight);
		if (count->runs > 0)
			loss += huber_loss(outputs.region_ratios, count->region,
					   log(count->runs / count->parent_runs), RATIO_TOLERANCE,
					   REGION_RATIO_WEIGHT * weight);
	}
	return loss;
}

double loss_measure(const struct gnn_example *example, struct network_outputs outputs)
{
	double loss = time_loss(example, outputs.functions);
	loss += calls_loss(example, outputs.functions);
	loss += runs_loss(example, outputs.functions);
	return loss + regions_loss(example, outputs);
}
