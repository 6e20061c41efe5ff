/// Runs a program with the chosen functions patched, and records their calls and its samples.
#pragma once

#include "target/tick_clock.h"
#include "trace/choice.h"
#include "trace/counters.h"

struct trace_options {
	/// NULL-terminated.
	char *const *argv;
	/// The real path of the program, or NULL if that only starts the code to trace.
	const char *program_path;
	/// Ask for the program's debug file, if it is stripped.
	bool use_debuginfod;
	/// The share of the program's time that measuring may add.
	double budget;
	/// The selection never changes.
	bool is_fixed;
	/// Functions that the user named are never dropped.
	bool spares_named;
	bool takes_samples;
	/// The size of each thread's buffer. It is rounded up to a power of two.
	size_t buffer_bytes;
	/// How long a thread with a full buffer waits before it drops events.
	uint64_t max_wait_ns;
	struct counter_choice counters;
	/// Fresh from tick_clock_begin().
	struct tick_clock clock;

	/// Called once if the program has ended and traced processes that it started live on.
	void (*on_waiting)(void);
};

struct trace_outcome {
	/// False if the error is that the program could not be started.
	bool is_own_failure;
	/// As the shell gives it.
	int exit_status;
};

/// Makes sure that the dynamic loader would load the tracer into this executable.
MUST_CHECK struct error *trace_check_program(const struct elf_file *program);

/// Returns when the program and its traced descendants have ended. It fails only before the program
/// runs: later trouble is in the recording.
MUST_CHECK struct error *trace_run(const struct trace_options *options, struct trace_choice *choice,
				   struct recording *recording, struct trace_outcome *out);
