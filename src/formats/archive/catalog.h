/// The definitions of an OTF2 archive, which may come in any order. Each goes into the profile when
/// an event first needs it.
#pragma once

#include "formats/archive/stream.h"
#include "formats/import/import.h"

struct catalog;

struct catalog *catalog_new(struct import *import);
void catalog_free(struct catalog *catalog);
DEFINE_RELEASE(catalog, catalog_free)

/// Takes a record of a kind before STREAM_ORIGIN.
void catalog_add(struct catalog *catalog, const struct stream_record *record);
/// Call it once, after the last of those. It defines the threads and their ranks.
MUST_CHECK struct error *catalog_settle(struct catalog *catalog);

uint64_t catalog_ticks_per_s(const struct catalog *catalog);

/// The region that stands for hotseat's own time, in an archive that it wrote.
#define OWN_TIME_FUNCTION ((struct function_id){NO_INDEX - 1})

// These take the archive's id of a location, region or communicator. They give NO_INDEX for what is
// not defined, or cannot be used.

struct thread_id catalog_thread(const struct catalog *catalog, uint64_t id);
struct function_id catalog_function(struct catalog *catalog, uint64_t id);
/// As that thread's rank sees it.
struct communicator_id catalog_communicator(struct catalog *catalog, uint64_t id,
					    struct thread_id thread);
/// Of a member of a set of counters.
struct metric_id catalog_metric(struct catalog *catalog, uint64_t set, size_t member);
