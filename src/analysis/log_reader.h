/// Reads one thread's calls back from the call log.
#pragma once

#include "analysis/call_log.h"

struct activity_span {
	uint32_t activity;
	uint64_t duration_ns;
};

/// Times are as the file has them.
struct logged_call {
	uint32_t activity;
	/// The innermost activity around the call.
	uint32_t caller;
	uint64_t enter_ns;
	uint64_t leave_ns;
	/// What the thread did since its last call.
	VEC(struct activity_span) spans;
	/// Every post has its true source and tag. What was cancelled is left out, and so are the
	/// bytes that collectives sent.
	VEC(struct event_detail) details;
};

void logged_call_release(struct logged_call *call);

/// Set the first two, and leave the rest zero.
struct log_reader {
	struct call_log *log;
	const struct logged_thread *thread;

	size_t next_block;
	struct buffer storage;
	struct cursor block;
	uint64_t time_ns;
};

/// Moves to the start of the next call, which is then at `time_ns`. Returns false at the end.
MUST_CHECK bool log_reader_advance(struct log_reader *reader);
/// Reads the call that the reader was advanced to. *out keeps its arrays from call to call.
void log_reader_read(struct log_reader *reader, struct logged_call *out);
void log_reader_release(struct log_reader *reader);
