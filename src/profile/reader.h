/// Reads a profile file as a stream. Memory follows the definitions, not the number of events.
///
/// Damage is not an error: the reader gives all that comes before it, and then sets FACT_DAMAGE and
/// FACT_UNREAD_BYTES. What it gives is valid: ids are defined, no call ends that did not begin,
/// times never decrease within a thread, and the limits of format.h hold.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/costs.h"
#include "profile/events.h"
#include "profile/stacks.h"

struct profile_reader;

/// Fails if the file is not a profile, or ends before it says what it is a profile of.
MUST_CHECK struct error *profile_reader_open(const char *path, struct profile_reader **out);
/// The same for a stream, which the reader takes over even if it fails. `name` is for messages.
MUST_CHECK struct error *profile_reader_adopt(FILE *stream, const char *name,
					      struct profile_reader **out);

/// The definitions so far. They grow while reading, and are complete after the last batch.
const struct profile *profile_reader_profile(const struct profile_reader *reader);
/// Reads on to the first record, so that the profile has the facts that it was started with.
void profile_reader_read_ahead(struct profile_reader *reader);

/// Events, weights or costs. They are valid until the reader's next call.
struct profile_records {
	/// Empty if there are others.
	struct event_batch events;
	/// NULL if there are others. The lists are the reader's; the caller may change them.
	weight_list *weights;
	cost_list *costs;
};

/// Records from elsewhere than a profile file, such as another tool's. They must be as valid.
struct record_source {
	void *context;
	const struct profile *profile;
	/// *out comes zeroed.
	bool (*next)(void *context, struct profile_records *out);
	uint64_t (*offset)(const void *context);
	void (*close)(void *context);
};

/// A reader that gives the source's records, and closes it in the end.
struct profile_reader *profile_reader_over(struct record_source source);

/// Gives whatever comes next. Returns false at the end.
MUST_CHECK bool profile_reader_next_records(struct profile_reader *reader,
					    struct profile_records *out);
/// Gives the next events, passing over other records. Returns false at the end.
MUST_CHECK bool profile_reader_next(struct profile_reader *reader, struct event_batch *out);
/// Gives the next weights, passing over other records, or NULL at the end.
weight_list *profile_reader_next_weights(struct profile_reader *reader);
/// How far into the file the reader is.
uint64_t profile_reader_offset(const struct profile_reader *reader);

void profile_reader_close(struct profile_reader *reader);
DEFINE_RELEASE(profile_reader, profile_reader_close)
