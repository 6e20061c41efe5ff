/// Accounts for calls such as MPI_Test, which a program may make millions of times a second.
///
/// A poll that finds nothing leaves no event. It is counted, and where polls come thick and fast,
/// only one in many is timed. When something is recorded next, the estimated time of the polls
/// before it becomes one region that ends there, so a loop of tests looks like the wait that it is.
#pragma once

#include "mpi_call.h"
#include "session.h"

enum mpi_poll_kind {
	POLL_TEST,
	POLL_TESTALL,
	POLL_TESTANY,
	POLL_TESTSOME,
	POLL_IPROBE,
	POLL_IMPROBE,
	POLL_REQUEST_GET_STATUS,
	POLL_WIN_TEST,
	POLL_KIND_COUNT,
};

/// One thread's polls of one kind. A window is the polls after a timed one, up to the next.
struct mpi_poll {
	/// Polls that are left in the window, after the one under way.
	uint32_t left;
	uint32_t window_polls;
	/// The polls that the next window may have, less one.
	uint32_t stride;
	/// How many windows in a row were short.
	uint32_t short_windows;
	/// When the poll under way began, or 0 if it is not timed.
	uint64_t begin_ticks;
	/// When the last timed poll ended, and how long it took.
	uint64_t end_ticks;
	uint64_t typical_ticks;

	/// Since the last region: polls that are not counted yet, and the estimated time of all.
	uint64_t uncounted;
	uint64_t polled_ticks;
	/// The length of those windows in which polls followed each other closely, and their part.
	uint64_t dense_ticks;
	uint64_t dense_polled_ticks;
	/// The thread's count of events at the last timed poll.
	uint64_t event_count;
};

#pragma GCC visibility push(hidden)
extern struct mpi_function *mpi_poll_functions[POLL_KIND_COUNT];
extern _Thread_local struct mpi_poll mpi_polls[POLL_KIND_COUNT];
#pragma GCC visibility pop

/// Records the polls so far. If one is under way and has found something, its region comes last,
/// and stays open.
void mpi_polls_record(struct mpi_poll *fruitful);
/// False if the thread has recorded nothing since its last fruitful poll.
bool mpi_polls_have_news(void);
/// The part of mpi_poll_end() for a poll that was timed or fruitful.
void mpi_poll_end_slowly(struct mpi_poll *poll);

static inline struct mpi_poll *mpi_poll_begin(enum mpi_poll_kind kind)
{
	struct mpi_poll *poll = &mpi_polls[kind];
	mpi_thread.is_inside = true;
	mpi_thread.has_polled = true;
	poll->window_polls++;
	if (__builtin_expect(poll->left-- == 0, false))
		poll->begin_ticks = session_ticks();
	return poll;
}

static inline void mpi_poll_end(struct mpi_poll *poll)
{
	if (__builtin_expect(poll->begin_ticks || !mpi_thread.has_polled, false))
		mpi_poll_end_slowly(poll);
	mpi_thread.is_inside = false;
}
