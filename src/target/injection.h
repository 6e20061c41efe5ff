/// Has a stopped thread of another process map some code of ours and call it, and then go on.
///
/// All that it takes is written to unused bytes of the process first. One change of the thread's
/// registers then sets it off, so the process is sound whenever hotseat dies.
#pragma once

#include "target/thread_stop.h"

enum {
	INJECTION_ARGUMENTS = 3
};

struct injection {
	/// A System V segment of flat code, which is called at its first byte. It must keep the
	/// flags and the vector registers.
	int code_segment;
	/// The code is laid over this much zeroed memory, at the end of which is its stack.
	uint64_t size_bytes;
	uint64_t arguments[INJECTION_ARGUMENTS];
};

/// How many bytes injection_start() needs in the process.
size_t injection_room_bytes(void);

enum injection_outcome {
	INJECTION_STARTED,
	/// The thread is in a system call or a restartable sequence. Try again.
	INJECTION_BAD_MOMENT,
	INJECTION_FAILED,
};

/// `room_runtime_addr` is executable memory that the process has no use for. The caller resumes the
/// thread, whatever the outcome.
enum injection_outcome injection_start(const struct stopped_thread *thread,
				       uint64_t room_runtime_addr,
				       const struct injection *injection);
