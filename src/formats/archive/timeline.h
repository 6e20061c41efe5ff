/// Turns the events of an OTF2 archive, one location after another, into valid batches.
#pragma once

#include "formats/archive/catalog.h"

struct archive_timeline;

/// Borrows its arguments. `origin` is in ticks.
struct archive_timeline *archive_timeline_new(struct import *import, struct catalog *catalog,
					      uint64_t origin);
void archive_timeline_free(struct archive_timeline *timeline);
DEFINE_RELEASE(archive_timeline, archive_timeline_free)

/// Take the last location's batch first. Returns false if that has not ended, or this one is not
/// defined or has come before.
bool archive_timeline_begin(struct archive_timeline *timeline, uint64_t location);
/// Takes a record of a kind from STREAM_ENTER on.
void archive_timeline_add(struct archive_timeline *timeline, const struct stream_record *record);
/// Ends the calls that are open. `other_events` were of kinds that the stream does not have.
void archive_timeline_end(struct archive_timeline *timeline, uint64_t other_events);

/// Whether it is time to take a batch.
bool archive_timeline_is_full(const struct archive_timeline *timeline);
/// The batch is valid until the next call of anything here. Returns false if it is empty.
bool archive_timeline_take(struct archive_timeline *timeline, struct event_batch *out);
/// Sets the facts and notes that sum up all locations.
void archive_timeline_finish(const struct archive_timeline *timeline);
