/// Runs a program under the counting engine, and writes its profile.
#pragma once

#include "analysis/cost_set.h"
#include "base/error.h"
#include "count/simulation.h"
#include "target/supervisor.h"

struct count_options {
	/// NULL-terminated.
	char *const *argv;
	/// Where argv[0] was found.
	const char *program;
	const char *output;
	/// The program sees this machine's processor, not the fixed one.
	bool is_cpu_native;
	/// The run notes in it which names have matched.
	struct simulation_options *simulation;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;
	/// For a command that has a supervisor already: that one, and the program's streams.
	struct supervisor *supervisor;
	struct process_options streams;
};

struct count_outcome {
	/// The engine was started, and unless it refused at once there is a new file. After an
	/// error, that is cut short.
	bool has_run;
	/// The program's, as the shell gives it.
	int exit_status;
	/// Why the engine ended the program, or NULL. The caller frees it.
	char *refusal;
};

/// Returns when the program has ended. Fills an empty profile and empty sums with what the file
/// has. Sets *out whether or not it succeeds.
MUST_CHECK struct error *count_run(const struct count_options *options, struct profile *profile,
				   struct cost_set *sums, struct count_outcome *out);
