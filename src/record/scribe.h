/// Names the samples' addresses and writes them to the profile, on a thread of its own: reading one
/// library's debug information takes longer than the kernel's buffers last.
#pragma once

#include "profile/writer.h"
#include "sample/batch.h"

struct scribe;

/// The profile and the writer are the scribe's until scribe_finish(). The rest is as debug_search
/// has it.
struct scribe *scribe_new(struct profile *profile, struct profile_writer *writer,
			  char *const *debug_folders, bool use_debuginfod);
void scribe_free(struct scribe *scribe);
DEFINE_RELEASE(scribe, scribe_free)

/// After scribe_finish(), these name a thread and a place in the profile.
struct thread_id scribe_name_thread(struct scribe *scribe, const struct sampled_thread *thread);
/// The stack has only the functions that are inlined there, and the one that they are in.
struct stack_id scribe_name_location(struct scribe *scribe, struct code_location location);

/// Takes the batch's contents and leaves it empty, unless the scribe is still busy with the last.
void scribe_offer(struct scribe *scribe, struct sample_batch *batch);
/// Waits for the scribe, and has it write a last batch. Returns the first error in writing.
MUST_CHECK struct error *scribe_finish(struct scribe *scribe, struct sample_batch *batch);
