#include "analysis/mpi/job.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "profile/facts.h"
#include "profile/format.h"
#include "profile/ranks.h"

#define ONE_JOB_HINT "name the folder of one job, or files from only one"

struct error *job_check_file(const struct job *job, const char *path, const struct profile *part)
{
	if (!job->first_path)
		return NULL;
	const char *id = profile_text(part, FACT_OF_RUN, 0, FACT_JOB);
	if (!profile_is_of_job(part) || strcmp(id ? id : "", job->id ? job->id : "") != 0)
		return error_hint(
			error_new("%s and %s are not from the same job", job->first_path, path),
			ONE_JOB_HINT);
	uint32_t rank = profile_rank(part);
	uint32_t place = job_place(job, rank);
	if (place != NO_INDEX)
		return error_hint(error_new("%s and %s are both rank %u",
					    job->ranks.items[place].path, path, rank),
				  ONE_JOB_HINT);
	return NULL;
}

static void list_wholly_traced(struct job_rank *rank, const struct profile_merge *merge)
{
	const struct profile *part = merge->part;
	for (uint32_t i = 0; i < part->functions.count; i++) {
		bool is_traced = profile_count(part, FACT_OF_FUNCTION, i, FACT_PATCHED) ||
				 profile_text(part, FACT_OF_FUNCTION, i, FACT_REGION);
		struct function_id function = {i};
		if (is_traced && !function_is_partly_traced(part, function) &&
		    !function_is_muted(part, function))
			VEC_PUSH(&rank->wholly_traced,
				 (struct function_id){merge->functions.items[i]});
	}
}

/// `own_host` is NULL unless the rank's differs from the file's.
static void add_rank(struct job *job, uint32_t number, const char *own_host, const char *path,
		     const struct profile_merge *merge)
{
	if (number == NO_INDEX || job_place(job, number) != NO_INDEX)
		return;
	const struct profile *part = merge->part;
	struct string_table *strings = &merge->whole->strings;
	const char *host = own_host ? own_host : profile_text(part, FACT_OF_RUN, 0, FACT_HOST);
	AUTO(memory_release) char *reason = profile_cut_short_reason(part);
	const struct fact *abort_fact = profile_find_fact(part, FACT_OF_RUN, 0, FACT_MPI_ABORT);
	bool has_ended = profile_find_fact(part, FACT_OF_RUN, 0, FACT_EXIT_STATUS);
	struct job_rank rank = {
		.rank = number,
		.path = string_table_keep(strings, path),
		.host = string_table_keep(strings, host ? host : ""),
		.cut_short_reason = reason ? string_table_keep(strings, reason) : NULL,
		.exit_status =
			has_ended ? (uint8_t)profile_count(part, FACT_OF_RUN, 0, FACT_EXIT_STATUS)
				  : -1,
		.signal = (uint8_t)profile_count(part, FACT_OF_RUN, 0, FACT_SIGNAL),
		.ends_between_chunks = profile_text(part, FACT_OF_RUN, 0, FACT_DAMAGE) &&
				       !profile_count(part, FACT_OF_RUN, 0, FACT_UNREAD_BYTES),
		.aborted = abort_fact != NULL,
		.abort_code = abort_fact && fabs(abort_fact->number) <= INT_MAX
				      ? (int)abort_fact->number
				      : 0,
		.elapsed_ns = profile_count(part, FACT_OF_RUN, 0, FACT_ELAPSED_NS),
		.cpu_count = profile_count(part, FACT_OF_RUN, 0, FACT_CPU_COUNT),
		.lost_events = profile_count(part, FACT_OF_RUN, 0, FACT_LOST_EVENTS),
	};
	list_wholly_traced(&rank, merge);
	index_map_put(&job->place_by_rank, number, job->ranks.count);
	VEC_PUSH(&job->ranks, rank);
	alignment_add_rank(job->alignment, number, part);
	if (number >= job->size)
		job->size = number + 1;
}

void job_add_file(struct job *job, const char *path, const struct profile_merge *merge)
{
	const struct profile *part = merge->part;
	if (!job->first_path) {
		const char *id = profile_text(part, FACT_OF_RUN, 0, FACT_JOB);
		job->id = id ? string_copy(id) : NULL;
		job->first_path = string_copy(path);
		job->alignment = alignment_new();
	}
	call_log_end_file(&job->log);
	uint64_t size = profile_count(part, FACT_OF_RUN, 0, FACT_RANK_COUNT);
	if (size > job->size && size <= MAX_RANKS)
		job->size = size;

	add_rank(job, profile_rank(part), NULL, path, merge);
	for (uint32_t i = 0; i < part->threads.count; i++) {
		uint32_t rank = profile_thread_rank(part, (struct thread_id){i});
		add_rank(job, rank, profile_text(part, FACT_OF_THREAD, i, FACT_HOST), path, merge);
		VEC_PUSH(&job->thread_ranks, rank);
	}
}

static int compare_ranks(const void *left, const void *right)
{
	return COMPARE(((const struct job_rank *)left)->rank,
		       ((const struct job_rank *)right)->rank);
}

/// The thread that initialised MPI, or else the first that called it.
static void mark_speakers(const struct job *job, struct profile *whole)
{
	AUTO(memory_release) uint32_t *speakers = indices_new(job->ranks.count);
	VEC_FOREACH(thread, &job->log.threads) {
		uint32_t place = job_place_of_thread(job, thread->thread);
		if (place != NO_INDEX && (thread->initialized || speakers[place] == NO_INDEX))
			speakers[place] = thread->thread.index;
	}
	for (size_t place = 0; place < job->ranks.count; place++)
		if (speakers[place] != NO_INDEX)
			profile_set_fact(whole, (struct fact){FACT_OF_THREAD, speakers[place],
							      FACT_SPEAKS_FOR_RANK, .number = 1});
}

/// Ranks run side by side, so the job takes as long as the longest, and they start up together.
static void undo_sums(struct profile *whole, uint64_t longest_ns)
{
	profile_set_count(whole, FACT_SUMMED_ELAPSED_NS,
			  profile_count(whole, FACT_OF_RUN, 0, FACT_ELAPSED_NS));
	profile_set_count(whole, FACT_ELAPSED_NS, longest_ns);
	uint64_t files = profile_count(whole, FACT_OF_RUN, 0, FACT_FILE_COUNT);
	const char *const names[] = {FACT_SETUP_NS, FACT_PREPARE_NS};
	for (size_t i = 0; i < ARRAY_LENGTH(names) && files > 0; i++)
		profile_set_count(whole, names[i],
				  profile_count(whole, FACT_OF_RUN, 0, names[i]) / files);
}

void job_finish(struct job *job, struct profile *whole)
{
	call_log_finish(&job->log);
	VEC_SORT(&job->ranks, compare_ranks);
	uint64_t elapsed_ns = 0;
	VEC_FOREACH(rank, &job->ranks) {
		index_map_put(&job->place_by_rank, rank->rank, rank - job->ranks.items);
		if (rank->elapsed_ns > elapsed_ns)
			elapsed_ns = rank->elapsed_ns;
	}
	mark_speakers(job, whole);
	undo_sums(whole, elapsed_ns);
	profile_set_count(whole, FACT_RANKS_READ, job->ranks.count);
	for (uint32_t i = 0; i < job->thread_ranks.count; i++) {
		uint32_t place = job_place_of_thread(job, (struct thread_id){i});
		if (place == NO_INDEX)
			continue;
		const struct job_rank *rank = &job->ranks.items[place];
		profile_set_fact(whole,
				 (struct fact){FACT_OF_THREAD, i, FACT_RANK, .number = rank->rank});
		profile_set_fact(whole,
				 (struct fact){FACT_OF_THREAD, i, FACT_HOST, .text = rank->host});
	}
}

void job_release(struct job *job)
{
	free(job->id);
	free(job->first_path);
	VEC_FOREACH(rank, &job->ranks)
		vec_release(&rank->wholly_traced);
	vec_release(&job->ranks);
	index_map_release(&job->place_by_rank);
	vec_release(&job->thread_ranks);
	string_list_release(&job->unreadable);
	call_log_release(&job->log);
	alignment_release(&job->alignment);
}
