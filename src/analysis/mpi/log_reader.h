/// Reads one thread's calls back from the call log.
#pragma once

#include "analysis/mpi/call_log.h"

struct activity_span {
	uint32_t activity;
	uint64_t duration_ns;
};

/// Its spans follow it in memory, and then its details.
struct logged_call {
	uint32_t activity;
	/// The innermost activity around the call.
	uint32_t caller;
	uint64_t enter_ns;
	uint64_t leave_ns;
	uint32_t span_count;
	uint32_t detail_count;
};

/// What the thread did since its last call.
static inline const struct activity_span *logged_call_spans(const struct logged_call *call)
{
	return (const void *)(call + 1);
}

/// Every post has its true source and tag. What was cancelled is left out, and so are the bytes
/// that collectives sent.
static inline const struct event_detail *logged_call_details(const struct logged_call *call)
{
	return (const void *)(logged_call_spans(call) + call->span_count);
}

static inline const void *logged_call_end(const struct logged_call *call)
{
	return logged_call_details(call) + call->detail_count;
}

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
/// Appends the call that the reader was advanced to, with its times as the file has them, and
/// returns its place in `out`.
struct logged_call *log_reader_read(struct log_reader *reader, struct buffer *out);
void log_reader_release(struct log_reader *reader);
