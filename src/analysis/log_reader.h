/// Reads one thread's calls back from the call log.
#pragma once

#include "analysis/call_log.h"

struct activity_span {
	uint32_t activity;
	uint64_t duration_ns;
};

struct logged_call {
	uint32_t activity;
	/// The innermost activity around the call.
	uint32_t caller;
	uint64_t enter_ns;
	uint64_t leave_ns;
	/// What the thread did since its last call.
	uint32_t span_count;
	/// Every post has its true source and tag. What was cancelled is left out, and so are the
	/// bytes that collectives sent.
	uint32_t detail_count;
	const struct activity_span *spans;
	const struct event_detail *details;
};

/// Where the arrays of a call are kept. Start with a zeroed one.
struct call_storage {
	VEC(struct activity_span) spans;
	VEC(struct event_detail) details;
};

void call_storage_release(struct call_storage *storage);

/// Set the first two, and leave the rest zero.
struct log_reader {
	struct call_log *log;
	const struct logged_thread *thread;

	size_t next_block;
	struct buffer block;
	const uint8_t *next;
	const uint8_t *end;
	uint64_t time_ns;
};

/// Moves to the start of the next call, which is then at `time_ns`. Returns false at the end.
MUST_CHECK bool log_reader_advance(struct log_reader *reader);
/// Reads the call that the reader was advanced to, with its times as the file has them.
struct logged_call log_reader_read(struct log_reader *reader, struct call_storage *storage);
void log_reader_release(struct log_reader *reader);
