#include "gnn/loss.h"

#include <math.h>

#include "gnn/network.h"

/// The weights of the loss's terms.
static const double SHARE_WEIGHT = 1;
static const double SOFT_SHARE_WEIGHT = 1;
static const double CALLS_WEIGHT = 0.5;
static const double RUNS_WEIGHT = 0.5;
/// A few functions hold most of a program's time, and a loss on plain shares learns from those
/// alone. Raising both predicted and measured shares to this power gives the lukewarm ones a say.
static const double SOFT_POWER = 0.5;
/// Errors in log calls beyond this count linearly (Huber's loss).
static const double CALLS_TOLERANCE = 2;
/// Keeps the logarithm of a predicted time finite.
static const double LEAST_TIME = 1e-100;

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

	VEC_FOREACH(credit, &example->credits)
		if (credit->fraction > 0)
			outputs.gradients[cell(credit->node, OUTPUT_TIME)] +=
				slopes[credit->target] * credited_time(credit, outputs, longest) /
				predicted[credit->target];
	return loss;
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
		size_t at = cell(target->node, OUTPUT_CALLS);
		double weight = CALLS_WEIGHT / (LOG_CALLS_SCALE * CALLS_TOLERANCE * (double)count);
		double error = network_log_calls(outputs.values[at]) - log(target->calls);
		double slope = fmin(fmax(error, -CALLS_TOLERANCE), CALLS_TOLERANCE);
		loss += weight * slope * (error - slope / 2);
		outputs.gradients[at] += weight * slope * LOG_CALLS_SCALE;
	}
	return loss;
}

/// The mean logistic loss. Without counts, a function is taken to run if it was ever sampled.
static double runs_loss(const struct gnn_example *example, struct tensor outputs)
{
	double loss = 0;
	VEC_FOREACH(target, &example->targets) {
		if (target->node == NO_INDEX)
			continue;
		size_t at = cell(target->node, OUTPUT_RUNS);
		double weight = RUNS_WEIGHT / (double)example->targets.count;
		double log_odds = outputs.values[at];
		double ran = target->calls > 0 || target->time > 0;
		loss += weight * (fmax(log_odds, 0) + log1p(exp(-fabs(log_odds))) - ran * log_odds);
		outputs.gradients[at] += weight * (1 / (1 + exp(-log_odds)) - ran);
	}
	return loss;
}

double loss_measure(const struct gnn_example *example, struct tensor outputs)
{
	double loss = time_loss(example, outputs);
	loss += calls_loss(example, outputs);
	return loss + runs_loss(example, outputs);
}
