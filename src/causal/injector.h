/// Puts the runtime into processes that have not preloaded it: static programs, and those whose
/// environment was cleared. It stops one running thread for a moment, and one at a time.
#pragma once

#include "sample/state.h"
#include "target/injection.h"
#include "target/segment.h"

/// A zeroed injector is closed.
struct injector {
	struct segment image;
	int session_id;

	/// The process of the thread that has been asked to stop, or 0.
	pid_t pid;
	/// It is hotseat's own child, whose end is for the supervisor to collect.
	bool is_own_child;
};

/// Loads the runtime's image.
MUST_CHECK struct error *injector_open(int session_id, struct injector *out);
void injector_release(struct injector *injector);

/// Asks a thread of the process to stop, if one is running and no other has been asked. Returns
/// false if the process cannot be traced.
bool injector_ask(struct injector *injector, const struct task_table *tasks, pid_t pid);
/// Returns false until the thread has stopped or ended. Otherwise it is the caller's to pass on.
bool injector_find_stop(struct injector *injector, struct stopped_thread *out);
/// Take the news first, so that the process is known as it is now. Resumes the thread.
enum injection_outcome injector_finish(const struct injector *injector, struct sampling *sampling,
				       const struct stopped_thread *thread);

/// Whether the command is a static program that loses nothing by being traced at its exec.
bool command_takes_injection_at_exec(const char *command);

/// The mapping of the process's executable, or NULL.
const struct code_mapping *process_program(const struct task_table *tasks,
					   const struct process *process);
bool sampled_module_is_program(const struct sampled_module *module);
