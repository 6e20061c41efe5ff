/// Writes a trace in the Trace Event Format, which Perfetto and chrome://tracing open.
#pragma once

#include <stdio.h>

#include "profile/events.h"

/// What did not get into the export as it was.
struct chrome_counts {
	uint64_t calls;
	uint64_t arrows;
	/// Calls that were still open at the end, and were closed at their thread's last time.
	uint64_t open_calls;
	/// Threads that were given another id, because an earlier thread had had theirs.
	uint64_t renumbered_threads;
};

/// A message, from the start of the call that sent it to the end of the one that received it.
struct chrome_arrow {
	struct thread_id sender;
	struct thread_id receiver;
	uint64_t send_ns;
	uint64_t receive_ns;
	uint32_t tag;
	uint64_t bytes;
};

struct chrome_writer;

/// Borrows `profile`, whose definitions may still grow. The caller checks `out` for errors.
struct chrome_writer *chrome_writer_new(const struct profile *profile, FILE *out);
/// Takes events as a reader gives them.
void chrome_writer_add(struct chrome_writer *writer, const struct event_batch *batch);
void chrome_writer_add_arrow(struct chrome_writer *writer, const struct chrome_arrow *arrow);
/// Ends the document. Call it once the profile is complete.
struct chrome_counts chrome_writer_finish(struct chrome_writer *writer);
void chrome_writer_free(struct chrome_writer *writer);
DEFINE_RELEASE(chrome_writer, chrome_writer_free)
