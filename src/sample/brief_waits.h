/// Finds the blocked time that looking at a thread misses. A wait of some microseconds is over
/// before its stack has been read, and on a shared CPU our own timer even ends it. So the samples
/// are held against the kernel's account of the thread.
#pragma once

#include "target/proc.h"

/// Start with a zeroed one.
struct brief_waits {
	/// The blocked time that no sample stands for, and how much of it may be luck.
	double missed_ns;
	double variance;
	/// The thread's voluntary switches that are accounted for.
	uint64_t switches;
	/// Those at the last reading. It is kept fresh only while they are frequent.
	uint64_t read_switches;
};

/// What happened between two looks.
struct look_span {
	uint64_t elapsed_ns;
	struct thread_activity before;
	struct thread_activity after;
	/// The second look found it blocked, which stands for the whole span.
	bool is_sampled;
};

/// For a thread that has run before we came.
void brief_waits_start(struct brief_waits *waits, pid_t tid);
/// A stop under ptrace is no wait of the program's.
void brief_waits_note_stop(struct brief_waits *waits, uint64_t longest_ns);
/// Returns the time that is now sure to have been missed, which is 0 or at least `least_ns`.
uint64_t brief_waits_take(struct brief_waits *waits, pid_t tid, const struct look_span *span,
			  uint64_t least_ns);
/// The same for a thread that has ended. It may have been too short to be sure of, so it is pooled
/// with the earlier ones, and gets what is sure of them all.
uint64_t brief_waits_end(const struct brief_waits *waits, struct brief_waits *pool,
			 uint64_t least_ns);
