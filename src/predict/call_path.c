#include "predict/call_path.h"

#include <math.h>

/// Keeps a caller that is hardly expected to run from vanishing.
#define LEAST_CALLS 1e-30

struct traffic {
	const struct predicted_function *function;
	/// The sum over its callers.
	double incoming;
};

static double calls_of(const struct traffic *traffic)
{
	bool is_predicted = traffic->function && !isnan(traffic->function->calls);
	double calls = is_predicted ? traffic->function->calls : traffic->incoming;
	return fmax(calls, LEAST_CALLS);
}

static double calls_along(const struct traffic *traffic, const struct evidence_call *call)
{
	return calls_of(&traffic[call->caller]) * exp((double)call->log_frequency);
}

/// Returns an item for each node, for the caller to free.
static struct traffic *estimate_traffic(const struct prediction *prediction)
{
	const struct evidence *evidence = prediction->evidence;
	struct traffic *traffic = memory_new(evidence->nodes.count, sizeof(*traffic));
	VEC_FOREACH(function, &prediction->functions)
		if (function->node != NO_INDEX)
			traffic[function->node].function = function;
	VEC_FOREACH(call, &evidence->calls)
		traffic[call->callee].incoming += calls_along(traffic, call);
	return traffic;
}

/// The busiest call of the busiest caller, and that caller's part of all the calls.
struct busiest {
	const struct evidence_call *call;
	double share;
};

/// Returns an item for each node, for the caller to free.
static struct busiest *find_busiest(const struct evidence *evidence, const struct traffic *traffic)
{
	struct busiest *busiest = memory_new(evidence->nodes.count, sizeof(*busiest));
	// Of the caller at hand, whose calls are next to each other.
	AUTO(memory_release)
	struct busiest *latest = memory_new(evidence->nodes.count, sizeof(*latest));
	VEC_FOREACH(call, &evidence->calls) {
		struct busiest *sum = &latest[call->callee];
		if (!sum->call || sum->call->caller != call->caller)
			*sum = (struct busiest){.call = call};
		if (call->log_frequency > sum->call->log_frequency)
			sum->call = call;
		sum->share += calls_along(traffic, call) / traffic[call->callee].incoming;
		if (sum->share >= busiest[call->callee].share)
			busiest[call->callee] = *sum;
	}
	return busiest;
}

call_path call_path_to(const struct prediction *prediction,
		       const struct predicted_function *function)
{
	const struct evidence *evidence = prediction->evidence;
	call_path path = {0};
	if (function->node == NO_INDEX || !evidence->nodes.items[function->node].is_reachable)
		return path;

	AUTO(memory_release) struct traffic *traffic = estimate_traffic(prediction);
	AUTO(memory_release) struct busiest *busiest = find_busiest(evidence, traffic);
	for (uint32_t node = function->node; node != NO_INDEX;) {
		struct path_step step = {&evidence->nodes.items[node], traffic[node].function,
					 busiest[node].call, busiest[node].share};
		// A hub is no function: the call to it is the one that the source has.
		while (step.call && !evidence->nodes.items[step.call->caller].name) {
			struct busiest to_hub = busiest[step.call->caller];
			step.share_of_calls *= to_hub.share;
			step.call = to_hub.call;
		}
		VEC_PUSH(&path, step);
		node = step.call ? step.call->caller : NO_INDEX;
	}
	for (size_t i = 0; i < path.count / 2; i++) {
		struct path_step step = path.items[i];
		path.items[i] = path.items[path.count - 1 - i];
		path.items[path.count - 1 - i] = step;
	}
	return path;
}
