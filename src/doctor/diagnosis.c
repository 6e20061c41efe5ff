#include "doctor/diagnosis.h"

#include "doctor/dry_run.h"
#include "doctor/probes.h"

enum {
	MOST_EXTRAS = 4,
	MOST_TRIAL_WORDS = 4,
};

#define NEED(probe) (1U << (probe))

struct extra {
	enum probe probe;
	const char *feature;
};

struct requirements {
	const char *command;
	/// Probes, as bits. All of `needs` must succeed, and one of `needs_one` if it has any.
	unsigned needs;
	unsigned needs_one;
	struct extra extras[MOST_EXTRAS];
	/// The name of the trial's check, and its words.
	const char *trial_name;
	const char *trial[MOST_TRIAL_WORDS];
};

static const struct requirements all_requirements[] = {
	{.command = "build",
	 .needs = NEED(PROBE_INSTALLATION) | NEED(PROBE_LLVM) | NEED(PROBE_CLANG),
	 .extras = {{PROBE_FLANG, "flang's IR for Fortran"}},
	 .trial_name = "build-trial",
	 .trial = {"build"}},
	{.command = "cc",
	 .needs = NEED(PROBE_INSTALLATION) | NEED(PROBE_LLVM) | NEED(PROBE_CLANG),
	 .extras = {{PROBE_FLANG, "flang's IR for Fortran"}}},
	{.command = "predict",
	 .needs = NEED(PROBE_LLVM),
	 .extras = {{PROBE_CLANG, "C and C++ sources"}, {PROBE_FLANG, "Fortran sources"}}},
	{.command = "trace",
	 .needs = NEED(PROBE_INSTALLATION) | NEED(PROBE_SHARED_MEMORY),
	 .extras = {{PROBE_LLVM, "a prediction"},
		    {PROBE_PERF_EVENTS, "some counters"},
		    {PROBE_HARDWARE_COUNTERS, "hardware events"},
		    {PROBE_PTRACE, "adding functions while the program runs"}},
	 .trial_name = "trace-trial",
	 .trial = {"trace", "--function", "exit"}},
	{.command = "record",
	 .needs_one = NEED(PROBE_PERF_EVENTS) | NEED(PROBE_PTRACE),
	 .extras = {{PROBE_PERF_EVENTS, "events other than CPU time"},
		    {PROBE_KERNEL_SAMPLES, "the kernel's frames"},
		    {PROBE_HARDWARE_COUNTERS, "hardware events"},
		    {PROBE_ATTACH, "deep or blocked stacks of a running process"}},
	 .trial_name = "record-trial",
	 .trial = {"record"}},
	{.command = "count",
	 .needs = NEED(PROBE_INSTALLATION),
	 .trial_name = "count-trial",
	 .trial = {"count"}},
	{.command = "causal",
	 .needs = NEED(PROBE_INSTALLATION) | NEED(PROBE_SHARED_MEMORY) | NEED(PROBE_PERF_EVENTS),
	 .extras = {{PROBE_BREAKPOINTS, "--progress"}, {PROBE_PTRACE, "static programs"}},
	 .trial_name = "causal-trial",
	 .trial = {"causal"}},
	{.command = "sched",
	 .extras = {{PROBE_PERF_EVENTS, "the indirect cost"},
		    {PROBE_LONG_SLICES, "a comparison with long slices"},
		    {PROBE_ATTACH, "blocked stacks of a running process"}},
	 .trial_name = "sched-trial",
	 .trial = {"sched"}},
	{.command = "accel",
	 .needs = NEED(PROBE_BOLT) | NEED(PROBE_ATTACH),
	 .extras = {{PROBE_BREAKPOINTS, "--progress on a library's function"}}},
	{.command = "report", .extras = {{PROBE_OTF2, "OTF2"}}},
	{.command = "export", .extras = {{PROBE_OTF2, "OTF2"}}},
	{.command = "diff", .extras = {{PROBE_OTF2, "OTF2"}}},
	{.command = "train", .needs = NEED(PROBE_LLVM)},
	{.command = "eval", .needs = NEED(PROBE_LLVM)},
};

/// Returns whether it holds.
static bool add_check(struct diagnosis *diagnosis, const char *name, const char *finding,
		      struct error *outcome)
{
	AUTO(error_release) struct error *err = outcome;
	condition_add(&diagnosis->checks, name, err ? err->hint : NULL, "%s",
		      err ? err->message : finding);
	return !err;
}

static const char *find_obstacle(const struct requirements *requirements, unsigned succeeded)
{
	unsigned failed = requirements->needs & ~succeeded;
	if (!(requirements->needs_one & succeeded))
		failed |= requirements->needs_one;
	return failed ? probe_name(__builtin_ctz(failed)) : NULL;
}

static void judge(struct diagnosis *diagnosis, const struct requirements *requirements,
		  unsigned succeeded)
{
	struct command_verdict verdict = {.name = requirements->command,
					  .obstacle = find_obstacle(requirements, succeeded)};
	if (!verdict.obstacle && requirements->trial_name &&
	    !add_check(diagnosis, requirements->trial_name, "it ran `true`",
		       dry_run_command(requirements->trial)))
		verdict.obstacle = requirements->trial_name;
	for (size_t i = 0; i < MOST_EXTRAS && !verdict.obstacle; i++) {
		const struct extra *extra = &requirements->extras[i];
		if (extra->feature && !(succeeded & NEED(extra->probe)))
			VEC_PUSH(&verdict.lacks,
				 (struct lack){extra->feature, probe_name(extra->probe)});
	}
	VEC_PUSH(&diagnosis->commands, verdict);
}

void diagnosis_make(struct diagnosis *out)
{
	unsigned succeeded = 0;
	for (enum probe probe = 0; probe < PROBE_COUNT; probe++)
		if (add_check(out, probe_name(probe), probe_finding(probe), probe_run(probe)))
			succeeded |= NEED(probe);
	for (size_t i = 0; i < ARRAY_LENGTH(all_requirements); i++)
		judge(out, &all_requirements[i], succeeded);
}

bool diagnosis_all_work(const struct diagnosis *diagnosis)
{
	VEC_FOREACH(verdict, &diagnosis->commands)
		if (verdict->obstacle)
			return false;
	return true;
}

void diagnosis_release(struct diagnosis *diagnosis)
{
	VEC_FOREACH(verdict, &diagnosis->commands)
		vec_release(&verdict->lacks);
	vec_release(&diagnosis->commands);
	condition_list_release(&diagnosis->checks);
}
