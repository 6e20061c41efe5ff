/// What each thread did when, to be drawn. Events stream in, and memory stays bounded: whenever
/// there are too many spans, short ones are joined with their neighbours. A long call, and a short
/// one that is far from the next, keep their exact times.
#pragma once

#include "analysis/mpi/replay.h"
#include "analysis/spans.h"
#include "analysis/thread_states.h"
#include "profile/events.h"

enum {
	TRACK_MAX_DEPTH = 128,
	TRACKS_MAX_MESSAGES = 40000,
};

struct open_call {
	uint32_t function;
	uint64_t start_ns;
};

/// One thread.
struct track {
	/// Its first and its last event.
	uint64_t start_ns;
	uint64_t end_ns;
	/// By depth.
	VEC(span_list) rows;
	span_list states[STATE_WORKING];
	/// Those too deep for a row.
	uint64_t deep_calls;

	// While events are added.

	bool has_events;
	VEC(struct open_call) open;
	enum thread_state state;
	uint64_t state_start_ns;
	/// It has done its part of a parallel region.
	bool is_between_regions;
};

struct track_message {
	struct thread_id sender;
	struct thread_id receiver;
	uint64_t send_ns;
	uint64_t receive_ns;
	uint64_t bytes;
	uint32_t tag;
};

/// The part of the run to keep. A zeroed one is all of it.
struct track_window {
	uint64_t from_ns;
	/// 0 for the end.
	uint64_t until_ns;
	/// A job's window is on the ranks' common axis, so it needs the aligned job from an earlier
	/// reading of the same files. Otherwise NULL.
	const struct job *job;
};

static inline bool track_window_is_set(const struct track_window *window)
{
	return window->from_ns > 0 || window->until_ns > 0;
}

/// Start with a zeroed one, and set `window`.
struct tracks {
	struct track_window window;
	/// By thread.
	VEC(struct track) threads;
	/// No span of several calls is longer.
	uint64_t resolution_ns;
	/// A random choice, in random order.
	VEC(struct track_message) messages;
	uint64_t message_count;
	size_t dropped_threads;

	size_t span_count;
	/// Spans are joined again when there are so many more.
	size_t spans_after_joining;
	struct span_joiner joiner;
	/// By function.
	VEC(uint8_t) function_states;
};

/// The profile defines the batch's ids.
void tracks_add(struct tracks *tracks, const struct profile *profile,
		const struct event_batch *batch);
/// Closes the calls that are still open. Call it once, after the last events.
void tracks_finish(struct tracks *tracks);
/// After that, puts the threads of an aligned job on one axis, and adds its messages and its waits.
MUST_CHECK struct error *tracks_add_job(struct tracks *tracks, struct job *job,
					const struct profile *profile);
/// Joins spans until about `limit` are left, or two for each row if that is more.
void tracks_fit(struct tracks *tracks, size_t limit);
/// Forgets a thread.
void tracks_drop(struct tracks *tracks, struct thread_id thread);
void tracks_release(struct tracks *tracks);
