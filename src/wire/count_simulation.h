/// What hotseat and the counting engine exchange for the simulators and for counting one part of a
/// run: the settings, the questions about modules, and more kinds of record for the raw file.
#pragma once

#include "wire/cache_geometry.h"
#include "wire/count.h"
#include "wire/refill_prices.h"

/// In the folder: a struct simulation_settings. Without it, the engine only counts.
#define SIMULATION_SETTINGS_FILE "simulation"
/// In the folder: the models of the CPUs, which the engines create and share among themselves.
#define SIMULATED_CPUS_FILE "cpus"
/// In the folder: the socket at which hotseat answers a struct part_question.
#define PART_SOCKET_FILE "parts"
/// In the engine's own environment, if the program was executed within a part.
#define PART_INHERITED_VARIABLE "HOTSEAT_COUNT_INHERITED"

enum {
	/// A set of parts is a word with a bit for each.
	MAX_PARTS = 64,
	PART_NAME_BYTES = 1024,
	PART_PATH_BYTES = 4096,
};

struct simulation_settings {
	uint8_t simulates_caches;
	uint8_t simulates_branches;
	/// Threads and programs that start within a part are counted whole.
	uint8_t parts_are_inherited;
	/// With none, everything is counted.
	uint8_t part_count;
	/// Threads also take turns on the caches of the CPUs that they run on. In place of the
	/// misses of the first and the last level, the slots then have the picoseconds that this
	/// adds: if the instruction's misses overlap, and if each waits for the one before.
	uint8_t simulates_turns;
	struct refill_prices prices;
	struct cache_geometry caches[CACHE_COUNT];
	/// By part: the glob for the names of its regions.
	char region_globs[MAX_PARTS][PART_NAME_BYTES];
};

/// About an executable mapping. The answer is any number of struct part_mark, in rising order of
/// `offset` and ended by one of kind PART_MARK_END.
struct part_question {
	uint64_t file_offset;
	char path[PART_PATH_BYTES];
};

enum part_mark_kind {
	PART_MARK_END,
	/// The first instruction of a function that belongs to `parts`.
	PART_MARK_FUNCTION,
	/// A struct hotseat_point.
	PART_MARK_POINT,
};

struct part_mark {
	/// From the start of the mapping. It can lie outside.
	int64_t offset;
	uint64_t parts;
	uint64_t kind;
};

/// Each miss of the last level is one of the first level too.
enum simulated_event {
	EVENT_DATA_READS,
	EVENT_DATA_WRITES,
	EVENT_BRANCHES,
	EVENT_INDIRECT_BRANCHES,
	// Each event of the last level follows that of the first.
	EVENT_I1_MISSES,
	EVENT_LL_INSTRUCTION_MISSES,
	EVENT_D1_READ_MISSES,
	EVENT_LL_READ_MISSES,
	EVENT_D1_WRITE_MISSES,
	EVENT_LL_WRITE_MISSES,
	EVENT_BRANCH_MISSES,
	EVENT_INDIRECT_MISSES,
	EVENT_COUNT,
};

struct event_counts {
	uint64_t of[EVENT_COUNT];
};

enum simulation_record_kind {
	COUNT_RECORD_SUMMARY = COUNT_RECORD_SIMULATION,
	COUNT_RECORD_TALLIES,
	/// A region that the program has.
	COUNT_RECORD_REGION_NAME,
	/// A module about which hotseat could not be asked.
	COUNT_RECORD_UNSEARCHED,
};

struct part_visits {
	/// Of its functions.
	uint64_t calls;
	/// Of its regions. A stray end has no beginning in its thread.
	uint64_t beginnings;
	uint64_t ends;
	uint64_t stray_ends;
};

/// In a thread's slots.
struct simulated_thread {
	struct event_counts events;
	/// 1 if the thread started within a part, and is counted whole.
	uint64_t is_inherited;
	struct part_visits parts[MAX_PARTS];
};

/// The image has settings. Every thread has a struct simulated_thread from `slot`, every call has
/// the slots of a struct simulated_call, and every frame those of a struct simulated_frame.
struct count_summary {
	struct count_record record;
	uint32_t slot;
};

struct simulated_call {
	uint64_t count;
	uint64_t instructions;
	/// Calls that began a part. They are not in `count`, since what led to them was not
	/// counted.
	uint64_t opening_count;
	struct event_counts events;
};

struct simulated_frame {
	struct count_open_call call;
	struct event_counts events_at_entry;
};

/// One kind of event of one instruction.
struct count_tally {
	uint8_t position;
	uint8_t event;
	/// It happens so often each time that the instruction runs. If this is 0, `slot` counts it.
	uint16_t per_run;
	uint32_t slot;
};

struct count_tallies {
	struct count_record record;
	uint32_t block;
	uint32_t count;
	struct count_tally tallies[];
};

struct count_name {
	struct count_record record;
	/// Ended by a NUL.
	char name[];
};

#define SLOTS_OF(type) ((uint32_t)(sizeof(type) / sizeof(uint64_t)))
