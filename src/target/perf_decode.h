/// The records of a perf_group, taken apart. Pointers lead into the record.
#pragma once

#include "symbols/unwinder.h"
#include "target/memory_map.h"
#include "target/perf_group.h"
#include "target/proc.h"

struct perf_sample {
	/// Index in the group's sources.
	uint32_t source;
	pid_t pid;
	pid_t tid;
	uint64_t time_ns;
	uint64_t period;
	/// 64-bit addresses, innermost first, among markers of PERF_CONTEXT_MAX and above.
	struct cursor kernel_chain;
	/// False for a thread with no user half, and for a 32-bit one.
	bool has_registers;
	struct unwind_registers registers;
	/// From the stack pointer up.
	struct cursor stack;
	/// How much would have been copied if the stack went on and all its pages were present.
	size_t stack_limit_bytes;
};

enum {
	BUILD_ID_MAX_BYTES = 20
};

/// PERF_RECORD_MMAP2, COMM, FORK or EXIT.
struct perf_news {
	pid_t pid;
	pid_t tid;
	/// FORK: who started the thread.
	pid_t parent_pid;
	pid_t parent_tid;
	/// COMM.
	const char *name;
	/// MMAP2.
	struct mapping_news mapping;
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
};

/// PERF_RECORD_SWITCH.
struct perf_switch {
	/// Index in the group's sources, or NO_INDEX.
	uint32_t source;
	pid_t pid;
	pid_t tid;
	uint64_t time_ns;
	bool is_out;
	/// It went out while it was still runnable.
	bool is_preempted;
};

/// 0 if the record is malformed.
uint64_t perf_decode_time(const struct perf_record *record);
MUST_CHECK bool perf_decode_sample(const struct perf_group *group, const struct perf_record *record,
				   struct perf_sample *out);
MUST_CHECK bool perf_decode_news(const struct perf_record *record, struct perf_news *out);
MUST_CHECK bool perf_decode_switch(const struct perf_group *group, const struct perf_record *record,
				   struct perf_switch *out);
/// The count of a PERF_RECORD_LOST.
uint64_t perf_decode_lost(const struct perf_record *record);
