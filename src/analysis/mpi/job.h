/// The ranks of one job: who they are, how each ended, and their MPI calls.
#pragma once

#include "analysis/mpi/alignment.h"
#include "analysis/mpi/call_log.h"
#include "profile/merge.h"

struct job_rank {
	uint32_t rank;
	/// These belong to the merged profile. The host is "" if unknown.
	const char *path;
	const char *host;
	/// What profile_cut_short_reason() says of its file, or NULL.
	const char *cut_short_reason;
	/// -1 if its end was not seen.
	int exit_status;
	int signal;
	/// The file has no end marker, but nothing in it is damaged.
	bool ends_between_chunks;
	bool aborted;
	int abort_code;
	uint64_t elapsed_ns;
	/// Of its host; 0 if unknown.
	uint64_t cpu_count;
	uint64_t lost_events;
	/// The functions that were traced in it from start to end.
	VEC(struct function_id) wholly_traced;
};

/// Start with a zeroed one. Add the files, and then finish it.
struct job {
	/// NULL if the files have no FACT_JOB.
	char *id;
	/// NULL until a file is added.
	char *first_path;
	/// The number of ranks that it had, as far as any file tells.
	uint32_t size;
	/// Those that have a file. Once finished, by rising rank. A rank's index here is its place.
	VEC(struct job_rank) ranks;
	struct index_map place_by_rank;
	/// By thread of the merged profile: its rank, or NO_INDEX for one of the launcher.
	VEC(uint32_t) thread_ranks;
	/// Why files in the job's folder could not be read at all.
	string_list unreadable;

	struct call_log log;
	struct alignment *alignment;
};

/// Fails if the file, of which only the first facts need be read, is from another job than the
/// earlier ones, or repeats a rank.
MUST_CHECK struct error *job_check_file(const struct job *job, const char *path,
					const struct profile *part);
/// Call it after profile_merge_finish(), and after giving the file's events to the log.
void job_add_file(struct job *job, const char *path, const struct profile_merge *merge);
/// Also makes the facts of the merged profile those of the job as a whole.
void job_finish(struct job *job, struct profile *whole);
void job_release(struct job *job);

/// NO_INDEX for a rank without a file, and for a thread without a rank.
static inline uint32_t job_place(const struct job *job, uint32_t rank)
{
	return index_map_get(&job->place_by_rank, rank);
}

static inline uint32_t job_place_of_thread(const struct job *job, struct thread_id thread)
{
	return job_place(job, job->thread_ranks.items[thread.index]);
}

/// An actor is an index into the threads of the log.
static inline uint32_t job_rank_of_actor(const struct job *job, uint32_t actor)
{
	return job->thread_ranks.items[job->log.threads.items[actor].thread.index];
}
