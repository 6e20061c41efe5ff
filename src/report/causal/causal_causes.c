#include "report/causal/causal_causes.h"

#include "base/text.h"
#include "profile/causal_facts.h"
#include "profile/facts.h"
#include "profile/imported.h"

static uint64_t count_of(const struct profile *profile, const char *fact_name)
{
	return profile_count(profile, FACT_OF_RUN, 0, fact_name);
}

static const char *text_of(const struct profile *profile, const char *fact_name)
{
	const char *text = profile_text(profile, FACT_OF_RUN, 0, fact_name);
	return text && *text ? text : NULL;
}

static struct empty_cause cause_of(const char *name, struct error *what, const char *next_step)
{
	return (struct empty_cause){name, error_hint(what, "%s", next_step)};
}

static struct empty_cause explain_no_visits(const struct profile *profile)
{
	if (count_of(profile, FACT_HAS_STATIC_COZ_POINTS))
		return cause_of("not-connected",
				error_new("the points of coz.h never connected: they need the "
					  "dynamic loader, and the program is linked statically"),
				"name their lines with --progress FILE:LINE, use hotseat.h, or "
				"leave out -static");
	const char *named = text_of(profile, FACT_NAMED_POINTS);
	if (named)
		return cause_of(
			"never-visited", error_new("the program never came to %s", named),
			"give --progress a place that each unit of work passes; in a library or behind "
			"a launcher, counting starts only once the lines are read, which can take seconds");
	if (count_of(profile, FACT_HAS_ANNOTATIONS) || count_of(profile, FACT_HAS_COZ_POINTS))
		return cause_of("never-visited",
				error_new("the program has progress points, but never came to one"),
				"use an input that reaches them, or put one where each unit of "
				"work ends");
	return cause_of(
		"no-point", error_new("the program has no progress point"),
		"name one with --progress FUNCTION or FILE:LINE, put HOTSEAT_PROGRESS(\"name\") "
		"where each unit of work ends, or time whole runs with --end-to-end");
}

static struct empty_cause explain_no_lines(const struct profile *profile, bool has_visits)
{
	const char *stripped = text_of(profile, FACT_STRIPPED_MODULE);
	const char *scope = text_of(profile, FACT_SCOPE);
	if (stripped)
		return cause_of("no-debug-info",
				error_new("%s has no debug information%s", stripped,
					  has_visits ? "" : ", and no progress point was visited"),
				"build it with -g, install its debug package, or set "
				"DEBUGINFOD_URLS");
	if (scope)
		return cause_of("empty-scope", error_new("no line with code matches %s", scope),
				"a pattern must match a whole path or all after a slash, and -s "
				"needs -g; % stands for any text");
	return cause_of("empty-scope", error_new("the program has no lines of its own"),
			"sources of the system and of dependencies need -s PATTERN, and their "
			"libraries -b PATTERN");
}

static struct empty_cause explain_fixed_line(const struct profile *profile, const char *line)
{
	if (count_of(profile, FACT_FIXED_LINES_FOUND) == 0)
		return cause_of(
			"fixed-line-not-found", error_new("%s has no code in scope", line),
			"check the name, or leave out --fixed-line to see the lines that run");
	return cause_of("fixed-line-never-ran",
			error_new("%s never had a sample, so speeding it up gains nothing", line),
			"leave out --fixed-line to see the lines that run");
}

static struct empty_cause explain_no_samples(const struct profile *profile)
{
	if (count_of(profile, FACT_SAMPLES_UNRESOLVED) >
	    count_of(profile, FACT_SAMPLES_OUT_OF_SCOPE))
		return cause_of("no-samples",
				error_new("the program ended before its lines had been read"),
				"use a larger input, or --runs N, which reads them once");
	double outside_ns = (double)(count_of(profile, FACT_SAMPLES_OUT_OF_SCOPE) +
				     count_of(profile, FACT_SAMPLES_UNRESOLVED) +
				     count_of(profile, FACT_SAMPLES_IN_KERNEL)) *
			    (double)count_of(profile, FACT_SAMPLE_NS);
	return cause_of(
		"no-samples",
		error_new("no line in scope was ever found on a CPU; other code ran for %s",
			  text_duration(outside_ns).text),
		"if the work is in a library, add it with -b PATTERN; `hotseat record` shows "
		"where it is");
}

static bool is_of_whole_runs(const struct profile *profile)
{
	const struct experiments *experiments = &profile->experiments;
	return experiments->points.count > 0 &&
	       VEC_LAST(&experiments->points).kind == POINT_END_TO_END;
}

static bool has_gains(const struct curves *curves)
{
	return (curves->lines.count > 0 && !curves->lines.items[0].withheld) ||
	       (curves->functions.count > 0 && !curves->functions.items[0].withheld);
}

/// That of the busiest point, or else that of the first curve.
static enum withheld find_withheld(const struct curves *curves)
{
	const struct point_result *busiest = NULL;
	VEC_FOREACH(point, &curves->points)
		if (!busiest || point->visits > busiest->visits)
			busiest = point;
	if (busiest && busiest->withheld)
		return busiest->withheld;
	return curves->lines.count ? curves->lines.items[0].withheld : WITHHELD_FEW_ROUNDS;
}

static struct empty_cause explain_coz(const struct curves *curves)
{
	VEC_FOREACH(point, &curves->points)
		if (point->visits > 0)
			return cause_of(
				withheld_name(WITHHELD_FEW_ROUNDS),
				error_new(
					"no line has experiments both with and without a speed-up"),
				"run Coz for longer, or again: it appends to the file");
	return cause_of("never-visited", error_new("no experiment saw a visit to a progress point"),
			"put COZ_PROGRESS where each unit of work ends, or use a larger input");
}

struct empty_cause empty_cause_find(const struct profile *profile, const struct curves *curves)
{
	if (has_gains(curves))
		return (struct empty_cause){0};
	if (profile_is_coz(profile))
		return explain_coz(curves);
	if (count_of(profile, FACT_RUN_COUNT) == 0)
		return cause_of("no-run", error_new("the file ends before its first run has begun"),
				"run `hotseat causal` again");
	bool saw_nothing =
		curves->points.count == 0 || count_of(profile, FACT_SAMPLES_IN_SCOPE) == 0;
	if (saw_nothing && count_of(profile, FACT_HAS_LEFT_OUT))
		return cause_of("left-out",
				error_new("the program was left out of the experiments"),
				"the warning below says why");
	// A helper may outlive a program that did its work itself, as Open MPI's does.
	if (curves->points.count == 0 && count_of(profile, FACT_HAS_LEFT_RUNNING))
		return cause_of(
			"left-running",
			error_new("the command ended while a process that it had started ran on"),
			"keep that in the foreground, or end the script with `wait`");
	if (count_of(profile, FACT_LINES_IN_SCOPE) == 0)
		return explain_no_lines(profile, curves->points.count > 0);
	bool has_only_failed_points =
		count_of(profile, FACT_HAS_FAILED_POINT) && !text_of(profile, FACT_NAMED_POINTS);
	if (has_only_failed_points)
		return cause_of("point-not-counted",
				error_new("what --progress names could not be counted"),
				"see the warning below");
	if (curves->points.count == 0)
		return explain_no_visits(profile);
	if (is_of_whole_runs(profile) && count_of(profile, FACT_EXIT_STATUS) != 0)
		return cause_of("run-failed",
				error_new("the last run failed, and so was not timed"),
				"--end-to-end needs runs that exit with 0");
	enum withheld withheld = find_withheld(curves);
	const char *fixed_line = text_of(profile, FACT_FIXED_LINE);
	if (fixed_line && count_of(profile, FACT_FIXED_LINES_RUN) == 0)
		return explain_fixed_line(profile, fixed_line);
	if (withheld != WITHHELD_FEW_VISITS && count_of(profile, FACT_SAMPLES_IN_SCOPE) == 0)
		return explain_no_samples(profile);
	struct error *explanation = error_new("%s", withheld_explanation(withheld));
	if (withheld == WITHHELD_FEW_ROUNDS && is_of_whole_runs(profile))
		explanation = error_hint(explanation, "each run is one experiment: add --runs 30");
	return (struct empty_cause){withheld_name(withheld), explanation};
}

void empty_cause_release(struct empty_cause *cause)
{
	error_free(cause->explanation);
}
