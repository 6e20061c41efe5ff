/// The samples of perf's events, summed by thread and stack. Each event becomes two metrics: the
/// sum of its periods under its own name, and the number of its samples as NAME-samples.
#pragma once

#include "formats/import/import.h"

struct tallied_event {
	const char *name;
	/// Of its periods.
	const char *unit;
	uint64_t samples;
};

/// What an event's periods are in if the file has none, and each sample counts as 1.
#define UNIT_SAMPLES "samples"

/// Set `import`, and zero the rest.
struct tally {
	struct import *import;
	VEC(struct tallied_event) events;
	/// Each has an event's index as its metric.
	weight_list weights;
	/// From a thread and a stack to their first weight, and from that and an event to another.
	struct index_map first_weights;
	struct index_map other_weights;
};

/// Events are numbered from 0. Copies the name.
void tally_add_event(struct tally *tally, const char *name, const char *unit);
void tally_add(struct tally *tally, uint32_t event, struct thread_id thread, struct stack_id stack,
	       uint64_t period);
/// Hands it all to the import. Events without samples get no metrics.
void tally_finish(struct tally *tally);
void tally_release(struct tally *tally);

/// Warns that no sample has callers, in the words for either of perf's formats.
void tally_note_lack_of_callers(struct tally *tally);
