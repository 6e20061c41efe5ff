#include "trace/governor.h"

#include <assert.h>
#include <math.h>

#include "base/clock.h"
#include "profile/facts.h"
#include "trace/watch_list.h"

enum {
	/// A function is hot with this many samples, and HOT_SHARE of all. That is well below the
	/// 1 % that must not be missed, as a function with that share is to be caught early.
	HOT_SAMPLES = 3,
	/// A dropped function's calls may have grown longer. If it stays hot it gets another try
	/// when the run is this many times as old.
	RETRY_AGE_FACTOR = 4,
	RETRY_SAMPLES = 8,
	/// After so many calls a function rings no more alarms: a ring that fills up does that.
	LAST_ALARM_CALLS = 8192,
	/// Each alarm comes after this many times the calls so far.
	ALARM_GROWTH = 3,
};
#define HOT_SHARE 0.0025
#define RETRY_SHARE 0.01
/// Samples of less time say little of how busy the program is.
#define LEAST_SAMPLED_NS (20 * NS_PER_MS)
#define SHORTEST_RETRY_NS (100 * NS_PER_MS)
/// A rate is measured over BUDGET_LEAST_CALLS calls, or over this long.
#define LONGEST_RATE_WINDOW_NS (200 * NS_PER_MS)

enum standing {
	STANDING_SAMPLED,
	STANDING_TRACED,
	STANDING_DROPPED,
	/// It stays as it is, traced or not.
	STANDING_SETTLED,
};

struct governed_function {
	enum standing standing;
	bool is_on_trial;
	/// Its samples since the start, or since it was last patched in or out.
	uint64_t samples;
	uint64_t sampled_ns;
	uint64_t retry_ns;

	/// Its sums when it was last patched in, and its calls that have been charged.
	struct call_stats before;
	uint64_t charged_calls;
	uint64_t window_start_ns;
	uint64_t window_start_calls;
	double rate;
	/// For its sites' alarms.
	uint32_t calls_to_alarm;
};

static struct profile *profile_of(const struct governor *governor)
{
	return governor->planner->recording->profile;
}

static void add_new_functions(struct governor *governor)
{
	while (governor->functions.count < profile_of(governor)->functions.count)
		VEC_PUSH(&governor->functions, (struct governed_function){0});
}

static void add_weight(struct governor *governor, struct function_id id,
		       const struct weight *weight)
{
	assert(id.index < governor->functions.count && governor->functions.items);
	struct governed_function *function = &governor->functions.items[id.index];
	function->samples += weight->samples;
	function->sampled_ns += weight->value;
}

/// Time in the C library or the kernel is a reason to trace the caller. Time in another of the
/// system's libraries is a reason to trace both, unless that library works for MPI.
static void credit(struct governor *governor, const struct weight *weight)
{
	const struct profile *profile = profile_of(governor);
	struct function_id in_library = {NO_INDEX};
	for (struct stack_id id = weight->stack; !stack_is_base(id);
	     id = profile->stacks.items[id.index].parent) {
		struct function_id function =
			profile->frames.items[profile->stacks.items[id.index].frame.index].function;
		const struct catalog_module *module =
			catalog_origin(governor->planner->catalog, function).module;
		if (!module)
			continue;
		if (!planner_may_add_to(governor->planner, module)) {
			if (in_library.index != NO_INDEX && watch_list_is_mpi(module->file))
				in_library.index = NO_INDEX;
		} else if (!module->is_system) {
			add_weight(governor, function, weight);
			break;
		} else if (in_library.index == NO_INDEX) {
			in_library = function;
		}
	}
	if (in_library.index != NO_INDEX)
		add_weight(governor, in_library, weight);
}

void governor_add_samples(struct governor *governor, const weight_list *weights)
{
	add_new_functions(governor);
	VEC_FOREACH(weight, weights) {
		governor->sampled_ns += weight->value;
		credit(governor, weight);
	}
}

static bool is_hot(const struct governor *governor, const struct governed_function *function,
		   uint64_t least_samples, double least_share)
{
	return function->samples >= least_samples &&
	       (double)function->sampled_ns >= least_share * (double)governor->sampled_ns;
}

static struct call_stats stats_of(const struct governor *governor, uint32_t function)
{
	return function < governor->stats.count ? governor->stats.items[function]
						: (struct call_stats){0};
}

/// How many plain calls cost what one of this function does.
static double cost_factor(const struct governor *governor, uint32_t function)
{
	return 1 + profile_number(profile_of(governor), FACT_OF_FUNCTION, function,
				  FACT_EXTRA_COST_NS) /
			   governor->budget.call_ns;
}

static void begin_tracing(struct governor *governor, uint32_t index, uint64_t now_ns)
{
	struct governed_function *function = &governor->functions.items[index];
	bool is_spared = governor->spares_named &&
			 profile_count(profile_of(governor), FACT_OF_FUNCTION, index, FACT_NAMED);
	function->standing = is_spared ? STANDING_SETTLED : STANDING_TRACED;
	function->is_on_trial |=
		profile_count(profile_of(governor), FACT_OF_FUNCTION, index, FACT_STANDBY) > 0;
	function->window_start_ns = now_ns;
	function->window_start_calls = function->before.timed_calls;
	function->rate = 0;
	function->samples = 0;
	function->sampled_ns = 0;
}

/// Functions that were planned since the last review, and regions.
static void adopt_traced(struct governor *governor, uint64_t now_ns)
{
	const site_list *sites = &governor->planner->sites;
	for (; governor->known_sites < sites->count; governor->known_sites++) {
		uint32_t index = sites->items[governor->known_sites].function.index;
		if (governor->functions.items[index].standing == STANDING_SAMPLED)
			begin_tracing(governor, index, now_ns);
	}
	VEC_FOREACH(stats, &governor->stats)
		if (stats->timed_calls > 0 &&
		    governor->functions.items[stats->function.index].standing == STANDING_SAMPLED)
			begin_tracing(governor, stats->function.index, now_ns);
}

static double inclusive_ns(const struct call_stats *stats)
{
	return (double)stats->total_ns + stats->nested_ns;
}

/// How many of the program's threads have been on a CPU, on average. Under 1, its calls have lasted
/// longer than their work, by waiting or by being preempted.
static double busy_threads(const struct governor *governor, uint64_t now_ns)
{
	return governor->sampled_ns < LEAST_SAMPLED_NS
		       ? 1
		       : (double)governor->sampled_ns / (double)now_ns;
}

static void charge(struct governor *governor, uint32_t index, uint64_t now_ns)
{
	struct governed_function *function = &governor->functions.items[index];
	struct budget *budget = &governor->budget;
	struct call_stats stats = stats_of(governor, index);
	double factor = cost_factor(governor, index);
	budget->spent_ns +=
		factor * budget->call_ns * (double)(stats.timed_calls - function->charged_calls);
	function->charged_calls = stats.timed_calls;

	uint64_t calls = stats.timed_calls - function->window_start_calls;
	uint64_t window_ns = now_ns - function->window_start_ns;
	double threads = busy_threads(governor, now_ns);
	if (window_ns > 0 && (calls >= BUDGET_LEAST_CALLS || window_ns >= LONGEST_RATE_WINDOW_NS))
		function->rate = (double)calls / ((double)window_ns * threads);
	// A window starts with its first call, or a burst would seem spread over the lull before
	// it.
	if (calls == 0 || calls >= BUDGET_LEAST_CALLS || window_ns >= LONGEST_RATE_WINDOW_NS) {
		function->window_start_ns = now_ns;
		function->window_start_calls = stats.timed_calls;
	}
	if (stats.timed_calls == function->before.timed_calls)
		return;
	double working_share = fmin(threads, 1);
	double self_ns =
		fmax(working_share * ((double)stats.self_ns - (double)function->before.self_ns),
		     (double)function->sampled_ns);
	double wall_ns = inclusive_ns(&stats) - inclusive_ns(&function->before);
	struct spender spender = {
		.function = {index},
		.is_on_trial = function->is_on_trial,
		.is_hot = !governor->has_samples || is_hot(governor, function, 1, HOT_SHARE),
		.calls = stats.timed_calls - function->before.timed_calls,
		// The budget knows one cost, so a dearer call is shown to it as shorter and more
		// frequent.
		.self_ns = self_ns / factor,
		.inclusive_ns = fmax(working_share * wall_ns, self_ns) / factor,
		.wall_ns = wall_ns / factor,
		.rate = function->rate * factor,
	};
	VEC_PUSH(&governor->spenders, spender);
}

static void drop(struct governor *governor, struct function_id id, uint64_t now_ns)
{
	struct governed_function *function = &governor->functions.items[id.index];
	struct profile *profile = profile_of(governor);
	if (profile_text(profile, FACT_OF_FUNCTION, id.index, FACT_REGION)) {
		collector_mute_region(governor->collector, id);
		function->standing = STANDING_SETTLED;
		return;
	}
	planner_switch(governor->planner, id, false);
	function->standing = STANDING_DROPPED;
	function->samples = 0;
	function->sampled_ns = 0;
	function->retry_ns = RETRY_AGE_FACTOR * now_ns + SHORTEST_RETRY_NS;
	profile_set_function_number(
		profile, id, FACT_TIMES_DROPPED,
		profile_number(profile, FACT_OF_FUNCTION, id.index, FACT_TIMES_DROPPED) + 1);
	profile_set_function_number(profile, id, FACT_TRACED_UNTIL_NS, (double)now_ns);
}

static void keep_to_budget(struct governor *governor, uint64_t now_ns)
{
	governor->spenders.count = 0;
	for (uint32_t i = 0; i < governor->functions.count; i++)
		if (governor->functions.items[i].standing == STANDING_TRACED)
			charge(governor, i, now_ns);
	budget_judge(&governor->budget, &governor->spenders);

	VEC_FOREACH(spender, &governor->spenders) {
		bool is_suspect = spender->calls < LAST_ALARM_CALLS &&
				  !budget_is_cheap(&governor->budget, spender);
		governor->functions.items[spender->function.index].calls_to_alarm =
			is_suspect ? ALARM_GROWTH * (uint32_t)spender->calls + FIRST_ALARM_CALLS
				   : 0;
		if (spender->is_dropped)
			drop(governor, spender->function, now_ns);
	}
}

/// Answers the alarms that have rung.
static void wind_alarms(struct governor *governor)
{
	const site_list *sites = &governor->planner->sites;
	struct live_patching *live = &governor->planner->session->shared->live;
	for (size_t i = 0; i < sites->count; i++) {
		const struct governed_function *function =
			&governor->functions.items[sites->items[i].function.index];
		uint32_t calls =
			function->standing == STANDING_TRACED ? function->calls_to_alarm : 0;
		uint32_t wound = calls ? calls + GRACE_CALLS : 0;
		uint32_t left = live->gates[i].calls_to_alarm;
		if (left <= GRACE_CALLS && left != wound)
			live->gates[i].calls_to_alarm = wound;
	}
	if (atomic_exchange(&live->awaits_review, false))
		futex_wake_all(&live->awaits_review);
}

static void add(struct governor *governor, struct function_id id, uint64_t now_ns)
{
	struct governed_function *function = &governor->functions.items[id.index];
	struct profile *profile = profile_of(governor);
	// Nobody calls main() again.
	if (strcmp(profile->functions.items[id.index].symbol, "main") == 0 ||
	    !planner_add(governor->planner, id)) {
		function->standing = STANDING_SETTLED;
		return;
	}
	profile_set_function_number(profile, id, FACT_TRACED_FROM_NS, (double)now_ns);
	function->is_on_trial = true;
	begin_tracing(governor, id.index, now_ns);
}

static void retry(struct governor *governor, struct function_id id, uint64_t now_ns)
{
	struct governed_function *function = &governor->functions.items[id.index];
	planner_switch(governor->planner, id, true);
	profile_set_function_number(profile_of(governor), id, FACT_TRACED_UNTIL_NS, 0);
	function->is_on_trial = true;
	function->before = stats_of(governor, id.index);
	begin_tracing(governor, id.index, now_ns);
}

static void add_hot_functions(struct governor *governor, uint64_t now_ns)
{
	for (uint32_t i = 0; i < governor->functions.count; i++) {
		const struct governed_function *function = &governor->functions.items[i];
		if (function->standing == STANDING_SAMPLED &&
		    is_hot(governor, function, HOT_SAMPLES, HOT_SHARE))
			add(governor, (struct function_id){i}, now_ns);
		else if (function->standing == STANDING_DROPPED && now_ns >= function->retry_ns &&
			 is_hot(governor, function, RETRY_SAMPLES, RETRY_SHARE))
			retry(governor, (struct function_id){i}, now_ns);
	}
}

void governor_review(struct governor *governor, uint64_t now_ns)
{
	governor->budget.program_ns =
		(double)(governor->has_samples ? governor->sampled_ns : now_ns);
	add_new_functions(governor);
	analysis_peek(governor->planner->recording->analysis, &governor->stats);
	adopt_traced(governor, now_ns);
	keep_to_budget(governor, now_ns);
	wind_alarms(governor);
	add_hot_functions(governor, now_ns);
}

void governor_release(struct governor *governor)
{
	vec_release(&governor->functions);
	vec_release(&governor->stats);
	vec_release(&governor->spenders);
}
