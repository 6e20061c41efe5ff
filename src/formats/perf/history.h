/// The threads and mappings of a perf.data file, at any time of the recording. The file has each
/// CPU's records in turn. Sorting only this news, and not the samples, lets those be read in any
/// order and in constant memory.
#pragma once

#include "formats/perf/modules.h"

struct history;

struct history *history_new(void);
void history_free(struct history *history);
DEFINE_RELEASE(history, history_free)

/// Keeps a record if it tells of a thread or a mapping. Returns false if it does, and is not valid.
bool history_add(struct history *history, struct perf_record record, uint64_t time);
/// Call it once, after the last record. Fails if there are too many mappings.
MUST_CHECK struct error *history_settle(struct history *history, struct perf_modules *modules,
					bool will_unwind);

/// A thread at some time.
struct moment {
	struct thread_id thread;
	/// Tells apart the spaces.
	uint32_t space_index;
	const struct address_space *space;
};

/// Adds the thread to the profile if it is new.
struct moment history_moment(struct history *history, struct profile *profile, uint32_t pid,
			     uint32_t tid, uint64_t time);
const struct address_space *history_kernel_space(const struct history *history);
