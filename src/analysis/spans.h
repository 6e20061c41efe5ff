/// Stretches of time in a row, and joining the short ones so that a row of any length stays small.
#pragma once

#include <stdbool.h>

#include "base/index_map.h"
#include "base/vec.h"

/// One call, or several that follow each other closely.
struct span {
	uint64_t start_ns;
	uint64_t end_ns;
	/// The part of it that is in calls.
	uint64_t busy_ns;
	uint64_t calls;
	/// If it is mixed, the one that led when it was joined. NO_INDEX in a row of states.
	uint32_t function;
	/// The calls are of several functions.
	bool is_mixed;
};

/// In order of time, and not overlapping.
typedef VEC(struct span) span_list;

/// A zeroed one is ready, and serves any number of rows.
struct span_joiner {
	/// By function, and zero between uses.
	VEC(uint64_t) busy_ns;
};

/// Joins neighbours that together last at most `resolution_ns`. `callers` is NULL, or the row that
/// holds these spans; then only those within one of its spans, or after its last, are joined.
void span_list_join(span_list *row, const span_list *callers, uint64_t resolution_ns,
		    struct span_joiner *joiner);
void span_joiner_release(struct span_joiner *joiner);
