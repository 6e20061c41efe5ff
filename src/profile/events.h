/// Timed events: what one thread did, in order.
#pragma once

#include "profile/details.h"

/// What happened. Enters and leaves nest. Calls are still open at the end only in a file that was
/// cut short.
enum event_code {
	/// The innermost call returned.
	EVENT_LEAVE,
	/// The innermost call was left by an exception, longjmp, exit or exec.
	EVENT_UNWIND,
	/// The end of the innermost call was not seen. It is closed here, at an estimated time.
	EVENT_ABANDON,
	/// The time since the thread's previous event was hotseat's own, and belongs to no
	/// function.
	EVENT_OWN_TIME,
	/// Nothing but a point in time, from which a following EVENT_OWN_TIME counts.
	EVENT_MARK,
	/// A point in time with more to say, which the next of the batch's details does.
	EVENT_DETAIL,
	/// A call starts: the code is this plus the function's index. Codes in between are
	/// reserved.
	EVENT_ENTER = 16,
};

/// Consecutive events of one thread, as columns.
struct event_batch {
	struct thread_id thread;
	size_t count;
	const uint32_t *codes;
	/// Nanoseconds since the run began. They never decrease within a thread.
	const uint64_t *times_ns;
	/// One for each EVENT_DETAIL among the codes, in their order.
	size_t detail_count;
	const struct event_detail *details;
};
