/// Sampling by perf events: unwinds the kernel's copies of the stack, in order of time with the
/// news of mappings and threads.
#pragma once

#include "sample/state.h"
#include "target/perf_pump.h"

/// Set `group` and `pump`, and zero the rest.
struct perf_reader {
	struct perf_group *group;
	/// May be NULL.
	struct perf_pump *pump;
	/// A thread that starts during attaching may inherit events and be given its own too.
	bool may_have_twins;
	/// From a thread's serial, an event and a CPU to the one source that is believed.
	struct index_map believed_sources;
	code_location_list with_kernel;
	/// As the rings have announced them.
	struct perf_losses losses;
};

/// Takes the records so far. Returns true if some were news.
bool perf_reader_drain(struct perf_reader *reader, struct sampling *sampling);
/// Brings the counts of losses up to date. Asking the kernel also finds a loss at the very end, but
/// takes a system call for each source.
void perf_reader_count_losses(const struct perf_reader *reader, struct sampling *sampling,
			      bool ask_kernel);
void perf_reader_release(struct perf_reader *reader);
