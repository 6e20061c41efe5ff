/// What the parts of the OTF2 writer share. A region's id is its function's, and a communicator's
/// is the profile's.
#pragma once

#include <otf2/otf2.h>

#include "base/draft_folder.h"
#include "base/pool.h"
#include "formats/otf2/archive.h"

typedef VEC(struct event_detail) detail_list;

/// A thread that has events.
struct location {
	OTF2_LocationRef id;
	struct thread_id thread;
	uint32_t process;
	bool was_opened;
	/// NULL before the thread's first event, and once it has ended.
	OTF2_EvtWriter *events;
	uint64_t event_count;
	/// Of the last event that was read, and of the last that was written.
	uint64_t read_ns;
	uint64_t written_ns;
	/// The regions of the open calls.
	VEC(uint32_t) calls;
	/// The teams that it is in, with NO_INDEX for one that could not be told.
	VEC(uint32_t) teams;
	/// These wait to be written at the end of the MPI call that is open at `ending_depth`, and
	/// with the next start or end of a call.
	detail_list endings;
	size_t ending_depth;
	detail_list counters;
};

/// A rank, or a process that is none.
struct process {
	/// NO_INDEX for none.
	uint32_t rank;
	/// Its first thread.
	struct thread_id thread;
	uint32_t location_count;
	/// The id of its first location, which stands for it in communicators.
	OTF2_LocationRef id;
};

/// The threads of one process that work in teams of one size.
struct thread_team {
	/// Locations by member number, or NO_INDEX.
	VEC(uint32_t) members;
};

struct archive_writer {
	const struct profile *profile;
	struct draft_folder draft;
	char *name;
	char *anchor;
	OTF2_Archive *archive;
	struct error *failure;
	struct archive_counts counts;
	uint64_t end_ns;

	VEC(struct location) locations;
	VEC(uint32_t) open_locations;
	/// By thread.
	uint32_t *location_of_thread;
	VEC(struct process) processes;
	struct index_map process_by_key;
	/// By function.
	bool *is_mpi;
	/// By communicator: the id that both sides of an intercommunicator go by.
	uint32_t *communicator_ids;
	/// The metrics that have had readings, in the order of their ids in the archive.
	VEC(struct metric_id) counters;
	/// By metric: its id in the archive, or NO_INDEX; and whether its readings are left out.
	uint32_t *counter_ids;
	bool *is_untrusted;
	/// Their communicators follow the profile's.
	VEC(struct thread_team) teams;
	struct index_map team_by_key;
	/// Non-blocking collectives, until they complete.
	POOL(struct collective_detail) collectives;
	struct index_map collective_by_request;
};

/// The region of hotseat's own time.
static inline uint32_t own_time_region(const struct archive_writer *writer)
{
	return writer->profile->functions.count;
}

/// Keeps the first failure.
void archive_note_result(struct archive_writer *writer, OTF2_ErrorCode result);

static inline void archive_check(struct archive_writer *writer, OTF2_ErrorCode result)
{
	if (!LIKELY(result == OTF2_SUCCESS))
		archive_note_result(writer, result);
}

/// Gives the thread that stands for each rank the rank's number as its id, which ViTE relies on.
/// Call it before any event.
void archive_add_speakers(struct archive_writer *writer);
/// Gives an empty location to each rank that has had no events.
void archive_add_silent_ranks(struct archive_writer *writer, uint32_t rank_count);
/// Call it after the last thread has ended.
void archive_write_definitions(struct archive_writer *writer, uint32_t rank_count);

/// NO_INDEX if there is no such rank.
static inline uint32_t process_of_rank(const struct archive_writer *writer, uint32_t rank)
{
	return index_map_get(&writer->process_by_key, index_pair(true, rank));
}
