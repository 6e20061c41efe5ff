/// What a profile of `hotseat causal` has besides its experiments. The names are stored in files.
#pragma once

#include "profile/profile.h"

#define KIND_CAUSAL "causal"

/// With a latency point's name appended: the time blocked while one of its requests was open.
#define METRIC_BLOCKED_IN "off-cpu-time:"

// These add up over runs, as FACT_ELAPSED_NS does.

#define FACT_RUN_COUNT "run_count"
/// Samples of the program's own work, by where they were.
#define FACT_SAMPLES_IN_SCOPE "samples_in_scope"
#define FACT_SAMPLES_OUT_OF_SCOPE "samples_out_of_scope"
#define FACT_SAMPLES_UNRESOLVED "samples_unresolved"
#define FACT_SAMPLES_IN_KERNEL "samples_in_kernel"
/// The CPU time of all processes, delays included, and the part of it that could not be slowed.
#define FACT_CPU_NS "cpu_ns"
#define FACT_UNSLOWED_NS "unslowed_ns"
/// The time in which blocked threads were looked for.
#define FACT_WATCHED_NS "watched_ns"
/// Visits to points beyond the limit on their number.
#define FACT_LOST_VISITS "lost_visits"
/// The threads that were given ticks, in all processes.
#define FACT_THREAD_STARTS "thread_starts"

#define CAUSAL_SUMMED_FACTS                                                                        \
	FACT_RUN_COUNT, FACT_SAMPLES_IN_SCOPE, FACT_SAMPLES_OUT_OF_SCOPE, FACT_SAMPLES_UNRESOLVED, \
		FACT_SAMPLES_IN_KERNEL, FACT_CPU_NS, FACT_UNSLOWED_NS, FACT_WATCHED_NS,            \
		FACT_LOST_VISITS, FACT_THREAD_STARTS

// These are of the last run.

/// The CPU time that a sample stands for.
#define FACT_SAMPLE_NS "sample_ns"
#define FACT_LINES_IN_SCOPE "lines_in_scope"
/// 1 if more experiments would not change the ranking.
#define FACT_SETTLED "settled"
/// Text: the options that set the scope, or "".
#define FACT_SCOPE "scope"
/// Text: tells the executable from its other builds.
#define FACT_PROGRAM_BUILD "program_build"
/// Text: a module in scope that has neither lines nor symbols, if no other has any.
#define FACT_STRIPPED_MODULE "stripped_module"
/// 1 if a process was left out of the experiments, and if one outlived the command.
#define FACT_HAS_LEFT_OUT "has_left_out"
/// 1 if the code has points of hotseat.h, the Fortran module or the Go package.
#define FACT_HAS_ANNOTATIONS "has_annotations"
/// 1 if it was built with coz.h, and if it was also linked statically.
#define FACT_HAS_COZ_POINTS "has_coz_points"
#define FACT_HAS_STATIC_COZ_POINTS "has_static_coz_points"
/// Text: the places given to --progress that were found and counted, with commas between them.
#define FACT_NAMED_POINTS "named_points"
/// 1 if another place given to it was not.
#define FACT_HAS_FAILED_POINT "has_failed_point"
/// Text: what was given to --fixed-line. Then how many lines in scope that is, and how many of them
/// had a sample.
#define FACT_FIXED_LINE "fixed_line"
#define FACT_FIXED_LINES_FOUND "fixed_lines_found"
#define FACT_FIXED_LINES_RUN "fixed_lines_run"
