/// Puts the events of one thread of a Chrome trace, which come in any order, into nested calls.
#pragma once

#include "base/index_map.h"
#include "base/vec.h"
#include "profile/events.h"

/// Times are from any origin, and not negative.
struct trace_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t function;
	/// For one from a pair of events: how many others of those were open when it began.
	uint32_t depth : 30;
	uint32_t is_paired : 1;
	uint32_t lacks_end : 1;
};

typedef VEC(struct trace_span) trace_span_list;

/// A "B" or an "E" event.
struct trace_mark {
	uint64_t time_ns;
	/// NO_INDEX for an end that has no name.
	uint32_t function;
	bool is_end;
};

/// In the order of the file. A zeroed track is empty.
struct track_events {
	trace_span_list spans;
	VEC(struct trace_mark) marks;
};

struct nesting_counts {
	uint64_t stray_ends;
	/// Spans that were shortened by at most a microsecond, so that they nest.
	uint64_t trimmed;
	uint64_t too_deep;
};

/// Turns the marks into spans, and leaves all spans in the order of their starts, outer ones first.
void track_events_settle(struct track_events *track, struct nesting_counts *counts);
void track_events_release(struct track_events *track);

/// Goes through settled spans. Set `spans`, which it owns, and zero the rest.
struct span_walk {
	trace_span_list spans;
	size_t next;
	trace_span_list open;
	uint64_t time_ns;
	/// Spans that cross the end of another, and so cannot be on its thread. They are settled.
	trace_span_list crossing;
};

/// Writes at most `room` events, with times from `origin_ns`. Returns 0 at the end.
size_t span_walk_next(struct span_walk *walk, struct nesting_counts *counts, uint64_t origin_ns,
		      size_t room, uint32_t *codes, uint64_t *times_ns);
void span_walk_release(struct span_walk *walk);
