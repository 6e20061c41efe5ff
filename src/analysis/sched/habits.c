#include "analysis/sched/habits.h"

#include <string.h>

#include "base/file.h"
#include "base/go_name.h"
#include "base/text.h"
#include "profile/sched_run.h"

/// Most switches without a stack came after a thread was last seen, and are like the others.
#define DOUBT_OF_UNSAMPLED 0.1

static const char *const openmp_libraries[] = {"libgomp.", "libgomp-", "libomp.", "libomp-",
					       "libiomp5."};
static const char *const system_libraries[] = {"libc.",	  "libc-",	"libpthread", "ld-linux",
					       "ld-musl", "libstdc++.", "libc++.",    "["};
/// The beginnings of the names, without the prefixes of glibc's own aliases.
static const char *const outside_calls[] = {
	"read",	 "pread",     "write",	   "pwrite",	      "recv",	"send",	   "poll",
	"ppoll", "select",    "pselect",   "epoll_",	      "accept", "connect", "open",
	"fsync", "fdatasync", "nanosleep", "clock_nanosleep", "wait"};

/// The sums of one metric.
struct tally {
	double whole;
	double matching;
	/// By function: the weight for which it is the innermost one of the program's own.
	double *by_caller;
};

static const struct function *innermost(const struct profile *profile, struct stack_id stack)
{
	struct frame_id frame = profile->stacks.items[stack.index].frame;
	return &profile->functions.items[profile->frames.items[frame.index].function.index];
}

static const char *library_of(const struct profile *profile, const struct function *function)
{
	return path_base_name(profile->modules.items[function->module.index].path);
}

static const char *plain_name(const char *symbol)
{
	static const char *const prefixes[] = {"_", "GI_", "libc_"};
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes);) {
		bool has_prefix = text_starts_with(symbol, prefixes[i]);
		symbol += has_prefix ? strlen(prefixes[i]) : 0;
		i = has_prefix ? 0 : i + 1;
	}
	return symbol;
}

/// What the inner end of a stack is doing in the libraries, and for whom.
struct stack_end {
	bool is_in_openmp;
	bool is_in_go;
	bool is_monitor;
	bool is_unknown;
	bool waits_outside;
	bool yields;
	/// NULL if the stack has only frames of the libraries.
	const struct function *caller;
};

static struct stack_end read_stack(const struct profile *profile, struct stack_id stack)
{
	struct stack_end end = {0};
	for (; !end.caller && !stack_is_base(stack);
	     stack = profile->stacks.items[stack.index].parent) {
		const struct function *function = innermost(profile, stack);
		if (TEXT_STARTS_WITH_ANY(library_of(profile, function), openmp_libraries)) {
			end.is_in_openmp = true;
		} else if (TEXT_STARTS_WITH_ANY(library_of(profile, function), system_libraries)) {
			const char *name = plain_name(function->symbol);
			end.waits_outside |= TEXT_STARTS_WITH_ANY(name, outside_calls);
			end.is_unknown |= strcmp(name, BRIEF_WAITS_NAME) == 0;
			end.yields |= text_starts_with(name, "sched_yield");
		} else if (go_function_is_of_library(function->name, function->file)) {
			end.is_in_go = true;
			end.is_monitor |= strcmp(function->name, "runtime.sysmon") == 0;
		} else {
			end.caller = function;
		}
	}
	return end;
}

static void tally_release(struct tally *tally)
{
	free(tally->by_caller);
}

static void tally_add(struct tally *tally, const struct profile *profile, double value,
		      bool matches, const struct function *caller)
{
	tally->whole += value;
	tally->matching += matches ? value : 0;
	if (!matches || !caller)
		return;
	if (!tally->by_caller)
		tally->by_caller = memory_new(profile->functions.count, sizeof(double));
	tally->by_caller[caller - profile->functions.items] += value;
}

static double tally_share(const struct tally *tally)
{
	return tally->whole > 0 ? tally->matching / tally->whole : 0;
}

/// NULL unless it has more than `doubt`.
static const struct function *tally_leader(const struct tally *tally, const struct profile *profile,
					   double doubt)
{
	if (!tally->by_caller)
		return NULL;
	size_t leader = 0;
	for (size_t i = 1; i < profile->functions.count; i++)
		if (tally->by_caller[i] > tally->by_caller[leader])
			leader = i;
	return tally->by_caller[leader] > doubt ? &profile->functions.items[leader] : NULL;
}

/// By thread: whether it is Go's monitor, whose waits are often too brief to be seen. The caller
/// frees it.
static bool *find_monitors(const struct stack_set *stacks, const bool *members)
{
	bool *is_monitor = memory_new(stacks->profile.threads.count, sizeof(*is_monitor));
	VEC_FOREACH(weight, &stacks->weights)
		if (members[weight->thread.index] &&
		    read_stack(&stacks->profile, weight->stack).is_monitor)
			is_monitor[weight->thread.index] = true;
	return is_monitor;
}

struct habits habits_find(const struct stack_set *stacks, const bool *members,
			  uint64_t voluntary_switches)
{
	const struct profile *profile = &stacks->profile;
	AUTO(tally_release) struct tally running = {0};
	AUTO(tally_release) struct tally blocked = {0};
	AUTO(tally_release) struct tally voluntary = {0};
	AUTO(tally_release) struct tally involuntary = {0};
	AUTO(memory_release) bool *is_monitor = find_monitors(stacks, members);
	double brief_switches = 0;
	bool uses_openmp = false;
	bool uses_go = false;
	VEC_FOREACH(weight, &stacks->weights) {
		if (!members[weight->thread.index])
			continue;
		const char *metric = profile->metrics.items[weight->metric.index].name;
		struct stack_end end = read_stack(profile, weight->stack);
		double value = (double)weight->value;
		uses_openmp |= end.is_in_openmp;
		uses_go |= end.is_in_go;
		if (strcmp(metric, METRIC_VOLUNTARY_SWITCHES) == 0 && end.is_unknown &&
		    !is_monitor[weight->thread.index])
			brief_switches += value;
		if (strcmp(metric, METRIC_CPU_TIME) == 0)
			tally_add(&running, profile, value,
				  TEXT_STARTS_WITH_ANY(
					  library_of(profile, innermost(profile, weight->stack)),
					  openmp_libraries),
				  NULL);
		else if (strcmp(metric, METRIC_OFF_CPU_TIME) == 0 && !end.is_unknown)
			tally_add(&blocked, profile, value, end.waits_outside, NULL);
		else if (strcmp(metric, METRIC_VOLUNTARY_SWITCHES) == 0)
			tally_add(&voluntary, profile, value, !is_monitor[weight->thread.index],
				  end.caller);
		else if (strcmp(metric, METRIC_INVOLUNTARY_SWITCHES) == 0)
			tally_add(&involuntary, profile, value, end.yields, end.caller);
	}
	double unsampled_switches = (double)voluntary_switches - voluntary.whole;
	return (struct habits){
		.spinning = tally_share(&running),
		.waiting_outside = tally_share(&blocked),
		.yielding = tally_share(&involuntary),
		.monitoring = voluntary.whole > 0 ? 1 - tally_share(&voluntary) : 0,
		.uses_openmp = uses_openmp,
		.uses_go = uses_go,
		.blocker = tally_leader(&voluntary, profile,
					brief_switches + DOUBT_OF_UNSAMPLED * unsampled_switches),
		.yielder = tally_leader(&involuntary, profile, 0),
	};
}
