/// Runs a program under experiments, and adds them to a profile.
#pragma once

#include "base/error.h"
#include "causal/scope.h"

/// For a line on the terminal.
struct causal_news {
	/// From 1; 0 while the program is being read.
	uint64_t run;
	uint64_t visits;
	uint64_t experiments;
	bool has_ended;
	/// One of `named_points` that is not being counted although it has had the time to be
	/// found, or NULL. Each is told once.
	const char *uncounted_point;
};

struct causal_options {
	char *const *argv;
	/// The program is in a folder that will be gone, and is not worth naming.
	bool is_temporary;
	/// What the program gets as its standard error, or 0 for ours.
	int stderr_fd;
	const char *output;
	/// Do not go on from the runs that the output has.
	bool is_fresh;

	struct scope scope;
	/// Each is a FUNCTION or a FILE:LINE, and so is `fixed_line` unless it is NULL.
	string_list named_points;
	const char *fixed_line;
	/// As experiment_options has them.
	int fixed_speedup_percent;
	bool is_end_to_end;

	/// How often to run the program, unless it fails or the ranking is settled.
	uint64_t run_count;
	/// How long to experiment in a run, or 0 for all of it.
	uint64_t duration_ns;
	bool ends_when_settled;
	/// The program gets SIGTERM if the experiments end before it does.
	bool terminates;

	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;

	/// Called before the program starts, if the output has runs that cannot be added to.
	void (*on_starting_anew)(const char *output, const char *reason);
	/// Called several times a second, and once more when a run's experiments have ended.
	void (*on_news)(void *context, const struct causal_news *news);
	void *context;
};

enum causal_stage {
	/// The program has not been started, and there is no new file.
	CAUSAL_NOT_BEGUN,
	/// The error is that the program could not be started.
	CAUSAL_START_FAILED,
	/// There is a file. If there is an error too, it is cut short.
	CAUSAL_MADE,
};

struct causal_outcome {
	enum causal_stage stage;
	/// Of the last run, as the shell gives it; 0 if the program ended because it was asked to.
	int exit_status;
};

struct causal_runs;

/// Returns when the program has ended. Fills *runs, which is zeroed, with what the file then has,
/// and sets *out, whether or not it succeeds.
MUST_CHECK struct error *causal_run(const struct causal_options *options, struct causal_runs *runs,
				    struct causal_outcome *out);
