/// Appends to a profile file. Whatever was flushed survives a crash or a full disk.
/// After one write has failed, every later call fails with the same error and writes nothing.
#pragma once

#include "base/error.h"
#include "profile/costs.h"
#include "profile/events.h"
#include "profile/stacks.h"

struct profile_writer;

/// Starts the file with the profile's description; an existing file is kept as PATH.old.
/// The writer borrows `profile`, and writes its new definitions and facts ahead of any record.
/// The error's system_code is EBUSY if another writer has the file open.
MUST_CHECK struct error *profile_writer_open(const char *path, const struct profile *profile,
					     struct profile_writer **out);
/// Buffers the events, and writes a chunk whenever one is full. They must be as events.h has
/// them, with ids that the profile defines: a reader stops at the first that is not.
MUST_CHECK struct error *profile_writer_events(struct profile_writer *writer,
					       const struct event_batch *batch);
/// Buffers the weights, in any order. The next flush writes them.
MUST_CHECK struct error *profile_writer_weights(struct profile_writer *writer,
						const struct weight *weights, size_t count);
/// Flushes, and then writes the costs.
MUST_CHECK struct error *profile_writer_costs(struct profile_writer *writer,
					      const cost_list *costs);
/// Hands everything so far to the kernel.
MUST_CHECK struct error *profile_writer_flush(struct profile_writer *writer);
/// Flushes, and marks the file as complete.
MUST_CHECK struct error *profile_writer_finish(struct profile_writer *writer);
/// For a program that could not be started: removes the file, and puts back the one from before.
void profile_writer_withdraw(struct profile_writer *writer);
/// Frees the writer. A file that was not finished reads as cut short.
void profile_writer_close(struct profile_writer *writer);
DEFINE_RELEASE(profile_writer, profile_writer_close)
