/// The events that a perf.data file has recorded, and the layout that each gives its records.
#pragma once

#include "base/index_map.h"
#include "base/vec.h"
#include "formats/perf/fields.h"

enum {
	MAX_PERF_EVENTS = 1 << 16
};

/// The part of a `struct perf_event_attr` that reading needs.
struct recorded_event {
	char *name;
	uint32_t type;
	uint64_t config;
	/// Or the frequency.
	uint64_t period;
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t flags;
	uint64_t branch_sample_type;
	uint64_t user_registers;
	/// The most frames that the kernel puts in a call chain.
	uint32_t max_chain;
};

/// The bits of `flags`.
enum {
	EVENT_INHERITS = 1 << 1,
	EVENT_EXCLUDES_USER = 1 << 4,
	EVENT_EXCLUDES_KERNEL = 1 << 5,
	EVENT_EXCLUDES_HYPERVISOR = 1 << 6,
	EVENT_HAS_FREQUENCY = 1 << 10,
	EVENT_PRECISION_SHIFT = 15,
	EVENT_MARKS_ALL_RECORDS = 1 << 18,
	EVENT_EXCLUDES_HOST = 1 << 19,
	EVENT_EXCLUDES_GUESTS = 1 << 20,
};

/// A zeroed list is empty.
struct recorded_events {
	VEC(struct recorded_event) list;
	struct index_map by_id;
};

/// Adds an event from its attributes and the ids of its descriptors. Returns false if they are
/// not valid, or there are too many events.
bool recorded_events_add(struct recorded_events *events, struct fields attributes,
			 struct fields ids, bool is_of_pipe);
/// Does nothing for NO_INDEX or an empty name.
void recorded_events_rename(struct recorded_events *events, uint32_t index, const char *name);
void recorded_events_release(struct recorded_events *events);

/// Whether it counts nanoseconds.
bool recorded_event_is_clock(const struct recorded_event *event);

/// The fields of a sample. Those that it lacks are 0 or empty.
struct recorded_sample {
	uint32_t event;
	uint32_t pid;
	uint32_t tid;
	uint64_t runtime_addr;
	uint64_t time;
	uint64_t period;
	/// For each counter that was read: its value, and then its id at `counter_id_offset`.
	struct fields counters;
	size_t counter_bytes;
	size_t counter_id_offset;
	struct fields chain;
	/// Triples of source, target and flags.
	struct fields branches;
	uint64_t register_abi;
	struct fields registers;
	struct fields stack;
};

/// Returns false if the record is too short, or is of no event of the file.
MUST_CHECK bool recorded_sample_decode(const struct recorded_events *events, struct fields body,
				       struct recorded_sample *out);
/// Whether all records have times, by which they can be put in order.
bool recorded_events_have_times(const struct recorded_events *events);
/// The time at the end of a record that is no sample, or 0 if it has none.
uint64_t recorded_news_time(const struct recorded_events *events, struct fields body);
