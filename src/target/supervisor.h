/// Takes over hotseat's signals, and runs the measured program as its child. Signals that would end
/// hotseat no longer do: those meant for the program are passed on, and hotseat outlives it to
/// finish the profile. The program starts with the signal mask that hotseat was given.
#pragma once

#include <stdint.h>

#include "base/process.h"

struct supervisor;

struct program_end {
	/// As waitpid() gives it.
	int wait_status;
	/// Of the program and the descendants that it waited for.
	uint64_t user_ns;
	uint64_t system_ns;
	uint64_t voluntary_switches;
	uint64_t involuntary_switches;
	/// The resident set of the largest of those processes.
	uint64_t peak_memory_bytes;
};

/// Call this before starting any thread. The caller frees *out with supervisor_free().
MUST_CHECK struct error *supervisor_new(struct supervisor **out);
/// Stops watching. The program is left as it is, and the signals stay blocked.
void supervisor_free(struct supervisor *supervisor);
DEFINE_RELEASE(supervisor, supervisor_free)

/// The supervisor fills in what concerns signals. Once a program has ended, another may be started.
MUST_CHECK struct error *supervisor_start(struct supervisor *supervisor,
					  struct process_options options);
/// 0 if no program was started.
pid_t supervisor_program(const struct supervisor *supervisor);

/// Readable when there is a signal for supervisor_handle_signals(). A stop of a traced thread is
/// one too.
int supervisor_fd(const struct supervisor *supervisor);
void supervisor_handle_signals(struct supervisor *supervisor);
/// Sleeps until there is a signal, and handles it.
void supervisor_await_signals(struct supervisor *supervisor);

/// NULL until the program has ended.
const struct program_end *supervisor_program_end(const struct supervisor *supervisor);
/// Handles signals until it has.
const struct program_end *supervisor_await_end(struct supervisor *supervisor);
/// True once hotseat has been asked to stop: by Ctrl-C, SIGTERM, SIGHUP or SIGQUIT.
bool supervisor_was_interrupted(const struct supervisor *supervisor);
/// The latest signal that asked so, or 0.
int supervisor_interruption(const struct supervisor *supervisor);
