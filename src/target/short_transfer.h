/// A stop ends a large write to a pipe or a socket, a large read of zeros or random bytes, or a
/// recv() with MSG_WAITALL, with a short count, as a signal would. A program that has no signal
/// handlers need not expect that. So its thread stays stopped while hotseat moves the rest of the
/// bytes in its place.
///
/// Restarting the call for the rest would leave the thread with a wrong count if hotseat died. This
/// way the count is brought up to date after each piece.
#pragma once

#include <sys/uio.h>

#include "target/thread_stop.h"

struct short_transfer {
	struct stopped_thread thread;
	/// Our own descriptor of the same thing.
	int fd;
	enum {
		TRANSFER_TO_PIPE,
		TRANSFER_TO_SOCKET,
		TRANSFER_FROM_DEVICE,
		TRANSFER_FROM_SOCKET,
	} kind;
	uint64_t done_bytes;
	/// By a socket's time limit, or UINT64_MAX.
	uint64_t deadline_ns;
	/// The thread's buffers, all of them.
	VEC(struct iovec) buffers;
};

/// If the stop has cut a transfer short that can be finished, takes over the thread.
bool short_transfer_begin(const struct stopped_thread *thread, struct short_transfer *out);
/// The poll() events of `fd` after which more can be moved.
short short_transfer_events(const struct short_transfer *transfer);
/// Moves what can be moved without waiting. Returns false if the call is over: it is complete, has
/// failed, has timed out, or a real signal is due.
bool short_transfer_advance(struct short_transfer *transfer);
/// Lets the thread go on with the count so far.
void short_transfer_end(struct short_transfer *transfer);
