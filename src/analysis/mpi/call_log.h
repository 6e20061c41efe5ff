/// The MPI calls of a job, thread by thread, with a summary of what ran between them.
///
/// Messages can be matched only with all ranks side by side. Their files are too many to be open
/// at once, so each is boiled down to this log as it is read, and the log is what gets replayed.
#pragma once

#include "base/spool.h"
#include "profile/events.h"

/// Activities are what a thread's time is divided into, numbered densely. Those that follow these
/// are traced functions.
enum {
	/// No traced call is open.
	ACTIVITY_UNTRACED,
	/// hotseat's own time.
	ACTIVITY_OWN,
	FIRST_FUNCTION_ACTIVITY,
};

enum activity_role {
	ROLE_WORK,
	ROLE_MPI,
	ROLE_MPI_INIT,
	ROLE_MPI_FINALIZE,
};

struct activity {
	/// NO_INDEX if it is none.
	struct function_id function;
	enum activity_role role;
	/// Over the threads that call MPI.
	uint64_t total_ns;
};

/// A thread that called MPI.
struct logged_thread {
	struct thread_id thread;
	struct reel reel;
	bool initialized;
	bool finalized;
	/// From the end of MPI_Init to the start of MPI_Finalize, or else its first and last event.
	uint64_t start_ns;
	uint64_t end_ns;
	/// Parts of that time.
	uint64_t mpi_ns;
	uint64_t own_ns;
	/// Its last MPI call if that never returned, and otherwise NO_INDEX.
	struct function_id stuck_in;
};

/// Start with a zeroed one, and do not move it. Look inside only once it is finished.
struct call_log {
	VEC(struct activity) activities;
	VEC(struct logged_thread) threads;
	struct spool spool;
	struct log_feed *feed;
};

/// Takes events in the ids of `profile`, which all files are merged into.
void call_log_add(struct call_log *log, const struct profile *profile,
		  const struct event_batch *batch);
/// Ends the threads that were added so far. Call it after each file.
void call_log_end_file(struct call_log *log);
void call_log_finish(struct call_log *log);
void call_log_release(struct call_log *log);
