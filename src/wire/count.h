/// The raw file in which the engine of `hotseat count` keeps the counts of one process image.
///
/// The engine works in shared mappings of the file, so it is whole however the process ends. It is
/// sparse, and looks far larger than it is:
///
///     0                    struct count_header
///     COUNT_LOG_OFFSET     the log: records, which say what each counter means
///     COUNT_AREAS_OFFSET   areas of COUNT_AREA_BYTES: a running thread's counters, or *slots*
///
/// A *block* is a straight run of instructions. Blocks form trees: a block with a parent is only
/// ever reached from the end of that parent. An *edge* leads out of a tree, and has a slot. So a
/// block ran as often as the edges of its subtree were taken. Many blocks can cover one address.
#pragma once

#include <stdint.h>

/// A file is called PID.N.raw, with the lowest N from 0 that was free: one more for each exec.
#define COUNT_FILE_SUFFIX ".raw"
#define COUNT_MAGIC UINT64_C(0x31544e554f435348)

#define COUNT_LOG_OFFSET UINT64_C(4096)
#define COUNT_AREAS_OFFSET (UINT64_C(1) << 30)
#define COUNT_AREA_BYTES (UINT64_C(1) << 27)
#define COUNT_MAX_SLOTS (COUNT_AREA_BYTES / sizeof(uint64_t))
#define COUNT_RECORD_ALIGNMENT 8
/// In place of a block's number.
#define COUNT_NONE UINT32_MAX

enum count_ending {
	/// Still running, or killed without warning.
	COUNT_ENDING_NONE,
	COUNT_ENDING_EXIT,
	COUNT_ENDING_SIGNAL,
	COUNT_ENDING_EXEC,
};

struct count_header {
	/// Written last.
	uint64_t magic;
	int32_t pid;
	int32_t parent_pid;
	/// CLOCK_MONOTONIC, to put images in order.
	uint64_t start_ns;
	/// The length of the log's complete records.
	uint64_t log_bytes;
	/// The slots in use, which are the same for all threads.
	uint32_t slot_count;
	/// An enum count_ending.
	uint32_t ending;
	/// 1 if the image began with a fork. Its counts start there, and its log with the parent's
	/// definitions. Calls that were open at the fork have a cost, but no count.
	uint32_t forked;
	uint32_t unused;
};

/// Records of each kind are numbered from 0, in the log's order, and refer only to earlier ones.
enum count_record_kind {
	/// To be skipped.
	COUNT_RECORD_VOID,
	COUNT_RECORD_COMMAND,
	COUNT_RECORD_MAPPING,
	COUNT_RECORD_BLOCK,
	COUNT_RECORD_EDGE,
	COUNT_RECORD_REPEAT,
	COUNT_RECORD_FRAME,
	COUNT_RECORD_THREAD,
	COUNT_RECORD_THREAD_END,
	/// The simulators number their kinds from here.
	COUNT_RECORD_SIMULATION = 64,
};

struct count_record {
	uint32_t kind;
	/// With this header and the padding.
	uint32_t size_bytes;
};

struct count_command {
	struct count_record record;
	uint32_t argument_count;
	/// The program's path and then its arguments, each ended by a NUL.
	char text[];
};

/// Executable memory. Later mappings can cover the same addresses, with the same file or another.
struct count_mapping {
	struct count_record record;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	/// Of the file when its code first ran, or 0 if it could not be opened.
	uint64_t file_size_bytes;
	uint64_t file_modified_ns;
	/// Ended by a NUL: an absolute path, "[vdso]", or nothing for generated code.
	char path[];
};

struct count_block {
	struct count_record record;
	uint64_t address;
	uint32_t mapping;
	uint32_t parent;
	uint8_t instruction_count;
	/// In a mapping without a path, the instructions' bytes follow their lengths.
	uint8_t lengths[];
};

enum count_edge_kind {
	/// A jump, a return, a system call or an interruption.
	COUNT_EDGE_PLAIN,
	COUNT_EDGE_CALL,
	/// A jump that counts as a call: to a function's first instruction, or to another module.
	COUNT_EDGE_TAIL_CALL,
	// These two have no block.
	COUNT_EDGE_THREAD_START,
	COUNT_EDGE_SIGNAL,
};

/// Slot `slot` says how often the edge was taken. Each time, all ancestors of `block` ran, and the
/// first `executed` instructions of `block` itself. A call is made by the last of these.
///
/// Unless the edge is plain, slot `slot + 1` has the instructions from the call to its return, but
/// only of the calls that found no other to the same address open. The edges into a function thus
/// add up to its inclusive cost, with recursion counted once. See also struct count_frame.
struct count_edge {
	struct count_record record;
	uint32_t block;
	/// The block that is called, or COUNT_NONE for a plain edge.
	uint32_t callee;
	uint32_t slot;
	uint8_t executed;
	uint8_t kind;
	/// 1 for a call to a PLT stub that shares its slots with the stub's own edge to the
	/// function. Slot `slot + 2` has the stub's instructions, which add to the cost of this
	/// edge alone.
	uint8_t has_stub_cost;
};

/// The first instruction of `block` has a `rep` prefix. The slot has its further rounds, which add
/// to its count.
struct count_repeat {
	struct count_record record;
	uint32_t block;
	uint32_t slot;
};

/// A struct count_open_call lies in the slots from `slot`.
struct count_frame {
	struct count_record record;
	uint32_t slot;
};

/// A function's outermost call. If it is still open when the thread stops, the reader adds the
/// thread's total less `entry_total` to the slot at `cost_offset`.
struct count_open_call {
	/// 0 unless the call is open.
	uint64_t stack_pointer;
	uint64_t entry_total;
	/// In bytes from the first slot.
	uint32_t cost_offset;
	uint32_t outer_offset;
};

/// The thread's instructions so far, but for those of the tree that it is in.
#define COUNT_TOTAL_SLOT 0

/// The thread's slots are in its area, unless a COUNT_RECORD_THREAD_END follows.
struct count_thread {
	struct count_record record;
	/// Not the header's for a child of vfork, which runs in its parent's image until it execs.
	int32_t pid;
	int32_t tid;
	/// COUNT_NONE if there was no room, and the thread's counts are lost.
	uint32_t area;
	/// Ended by a NUL. The engine updates it when the thread or the image ends.
	char name[16];
};

struct count_slot_value {
	uint64_t slot;
	uint64_t value;
};

/// The slots of a thread that has ended, those that are not 0. Its area goes to another thread.
struct count_thread_end {
	struct count_record record;
	uint32_t thread;
	uint32_t value_count;
	struct count_slot_value values[];
};
