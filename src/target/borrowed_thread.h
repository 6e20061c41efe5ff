/// Has a stopped thread of another process make system calls. It runs none of the process's code
/// and takes none of its locks, so any thread will do, even one that is blocked in a call.
///
/// Before its registers change, all that it needs to find its own way back is on its stack. So the
/// process is sound, and keeps no descriptor of ours, whenever hotseat dies.
#pragma once

#include <sys/user.h>

#include "target/thread_stop.h"

enum {
	BORROWED_STUB_BYTES = 96,
	/// With the terminator.
	BORROWED_TEXT_BYTES = 512,
};

struct borrowed_thread {
	struct stopped_thread *thread;
	/// From live_code_open().
	int memory;
	struct user_regs_struct saved;
	uint64_t saved_mask;
	uint64_t stub_runtime_addr;
	uint64_t frame_runtime_addr;
	/// What was there. If it is the stub, another thread may still need it.
	uint8_t under_stub[BORROWED_STUB_BYTES];
	/// It was killed, or got a signal that cannot be blocked.
	bool is_lost;
};

/// `room_runtime_addr` has BORROWED_STUB_BYTES of executable memory that the process has no use
/// for. Returns false, with nothing changed, if the thread cannot be borrowed at this moment.
bool borrowed_thread_begin(struct stopped_thread *thread, int memory, uint64_t room_runtime_addr,
			   struct borrowed_thread *out);
/// Leaves the thread stopped as it was found, for the caller to resume.
void borrowed_thread_end(struct borrowed_thread *borrowed);

// These return what the kernel does, so -errno on failure, and -EAGAIN once the thread is lost.

long borrowed_thread_call(struct borrowed_thread *borrowed, long number,
			  const uint64_t arguments[SYSTEM_CALL_ARGUMENTS]);
/// For open() and memfd_create(). One descriptor may be open at a time, and only while the other
/// threads are stopped: they could close it, or count on getting its number.
long borrowed_thread_open(struct borrowed_thread *borrowed, long number, const char *name,
			  uint64_t flags);
void borrowed_thread_close(struct borrowed_thread *borrowed, long fd);
