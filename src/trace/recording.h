/// Where a trace goes as it is collected: to the file, and to the sums for the closing table.
#pragma once

#include "analysis/analysis.h"
#include "profile/writer.h"

enum thread_source {
	THREAD_FROM_EVENTS,
	THREAD_FROM_SAMPLES,
	THREAD_SOURCE_COUNT,
};

/// The caller sets the first four members and keeps owning them, and zeroes the rest.
struct recording {
	struct profile *profile;
	struct profile_writer *writer;
	struct analysis *analysis;
	/// For its names and lines, as debug_search has them.
	char *const *debug_folders;

	/// Why the file stops short, or NULL. The sums go on regardless.
	struct error *write_error;
	/// What the trace lacks, each said once.
	struct string_table warnings;
	/// All the samples, and how many there were when equal ones were last added together.
	weight_list weights;
	size_t compacted_count;
	/// By source: from an id of the kernel's to a thread that only this source has met.
	struct index_map lone_threads[THREAD_SOURCE_COUNT];
};

void recording_add_events(struct recording *recording, const struct event_batch *batch);
void recording_add_detail(struct recording *recording, struct thread_id thread, uint64_t time_ns,
			  const struct event_detail *detail);
void recording_add_weights(struct recording *recording, const weight_list *weights);
/// Defines a thread, unless the other source has just done so.
struct thread_id recording_add_thread(struct recording *recording, struct thread thread,
				      enum thread_source source);
void recording_flush(struct recording *recording);
void recording_finish(struct recording *recording);
void recording_release(struct recording *recording);

/// Keeps a warning with the profile, and frees it.
void recording_warn(struct recording *recording, struct error *warning);
/// The same, for one that means that any function's count may be too low.
void recording_warn_of_missing_calls(struct recording *recording, struct error *warning);
