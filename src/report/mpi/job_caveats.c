#include "report/mpi/job_caveats.h"

#include <math.h>
#include <signal.h>

#include "base/text.h"
#include "profile/communicators.h"

enum {
	RANKS_WIDTH = 50,
	/// Each rank can have its own place of damage, and a job has thousands of ranks.
	MAX_RANK_WARNINGS = 8,
};

#define PARTS_PER_MILLION 1e6

static bool is_fault(int signal_number)
{
	const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
		if (signal_number == faults[i])
			return true;
	return false;
}

static enum rank_state tell_ending(const struct job_rank *rank, const struct rank_times *times,
				   struct buffer *out)
{
	if (rank->aborted) {
		buffer_printf(out, "called MPI_Abort with code %d", rank->abort_code);
		return RANK_ABORTED;
	}
	if (rank->signal) {
		bool crashed = is_fault(rank->signal);
		buffer_printf(out, "%s signal %d (%s)", crashed ? "crashed with" : "killed by",
			      rank->signal, strsignal(rank->signal));
		return crashed ? RANK_CRASHED : RANK_KILLED;
	}
	if (rank->cut_short_reason) {
		bool was_killed = rank->exit_status < 0 && rank->ends_between_chunks;
		buffer_printf(out, "cut short: %s",
			      was_killed ? "the file has no end, so hotseat was killed with the "
					   "rank, or is still running"
					 : rank->cut_short_reason);
		return RANK_CUT_SHORT;
	}
	bool unfinalized = times && times->initialized && !times->finalized;
	if (rank->exit_status <= 0 && !unfinalized)
		return RANK_COMPLETE;
	buffer_printf(out, "exited with status %d%s", rank->exit_status > 0 ? rank->exit_status : 0,
		      unfinalized ? ", without MPI_Finalize" : "");
	return RANK_FAILED;
}

struct rank_fate rank_fate(const struct job *job, uint32_t rank, const struct profile *profile,
			   const struct rank_times *times)
{
	uint32_t place = job_place(job, rank);
	if (place == NO_INDEX)
		return (struct rank_fate){RANK_MISSING,
					  string_copy("missing: not run under hotseat, or no file "
						      "was written or named")};
	AUTO(buffer_release) struct buffer cause = {0};
	enum rank_state state = tell_ending(&job->ranks.items[place], times, &cause);
	if (state == RANK_COMPLETE)
		return (struct rank_fate){.state = state};
	if (state != RANK_ABORTED && times && times->stuck_in.index != NO_INDEX)
		buffer_printf(&cause, ", in %s",
			      profile->functions.items[times->stuck_in.index].name);
	return (struct rank_fate){state, string_copy(buffer_text(&cause))};
}

char *describe_ranks(const uint32_t *ranks, size_t count, size_t width)
{
	AUTO(memory_release) char *list = rank_list_format(ranks, count);
	char *comma = strlen(list) > width ? memrchr(list, ',', width) : NULL;
	if (!comma)
		return string_format("rank%s %s", text_plural(count), list);
	*comma = '\0';
	return string_format("%s ranks (%s...)", text_count(count).text, list);
}

/// The ranks that share a cause.
struct fate_group {
	enum rank_state state;
	const char *cause;
	/// Launchers end the rest of a failed job with SIGTERM.
	bool was_terminated;
	rank_list ranks;
};

/// The rank that brought the job down comes before those that its launcher then killed.
static int compare_groups(const void *left, const void *right)
{
	static const int order[] = {
		[RANK_CRASHED] = 0, [RANK_ABORTED] = 1, [RANK_FAILED] = 2,
		[RANK_MISSING] = 3, [RANK_KILLED] = 4,	[RANK_CUT_SHORT] = 4,
	};
	const struct fate_group *a = left;
	const struct fate_group *b = right;
	if (order[a->state] != order[b->state])
		return COMPARE(order[a->state], order[b->state]);
	if (a->was_terminated != b->was_terminated)
		return COMPARE(a->was_terminated, b->was_terminated);
	if (a->ranks.count != b->ranks.count)
		return COMPARE(a->ranks.count, b->ranks.count);
	return COMPARE(a->ranks.items[0], b->ranks.items[0]);
}

static void add_limited(string_list *warnings, const string_list *lines, const char *others)
{
	for (size_t i = 0; i < lines->count && i < MAX_RANK_WARNINGS; i++)
		string_list_add(warnings, lines->items[i]);
	if (lines->count > MAX_RANK_WARNINGS)
		string_list_adopt(warnings,
				  string_format("and %s more %s, which --json lists",
						text_count(lines->count - MAX_RANK_WARNINGS).text,
						others));
}

string_list job_rank_warnings(const struct job *job, const struct profile *profile,
			      const struct rank_times *ranks)
{
	AUTO(string_table_release) struct string_table causes = {0};
	AUTO(vec_release) VEC(struct fate_group) groups = {0};
	for (uint32_t rank = 0; rank < job->size; rank++) {
		uint32_t place = job_place(job, rank);
		struct rank_fate fate = rank_fate(
			job, rank, profile, ranks && place != NO_INDEX ? &ranks[place] : NULL);
		if (!fate.cause)
			continue;
		uint32_t index = string_table_intern(&causes, fate.cause);
		if (index >= groups.count)
			VEC_PUSH(&groups,
				 (struct fate_group){.state = fate.state,
						     .cause = causes.strings.items[index],
						     .was_terminated =
							     place != NO_INDEX &&
							     job->ranks.items[place].signal ==
								     SIGTERM});
		VEC_PUSH(&groups.items[index].ranks, rank);
		free(fate.cause);
	}
	VEC_SORT(&groups, compare_groups);

	AUTO(string_list_release) string_list lines = {0};
	VEC_FOREACH(group, &groups) {
		AUTO(memory_release)
		char *who = describe_ranks(group->ranks.items, group->ranks.count, RANKS_WIDTH);
		string_list_adopt(&lines, string_format("%s: %s", who, group->cause));
		vec_release(&group->ranks);
	}
	string_list warnings = {0};
	add_limited(&warnings, &lines, "ways in which ranks ended");
	add_limited(&warnings, &job->unreadable, "files that cannot be read");
	return warnings;
}

static void add_count(string_list *warnings, uint64_t count, const char *noun, const char *text)
{
	if (count > 0)
		string_list_adopt(warnings, string_format("%s %s%s %s", text_count(count).text,
							  noun, text_plural(count), text));
}

string_list job_replay_warnings(const struct job *job, const struct replay_counts *counts)
{
	string_list warnings = {0};
	AUTO(vec_release) rank_list lossy = {0};
	VEC_FOREACH(rank, &job->ranks)
		if (rank->lost_events > 0)
			VEC_PUSH(&lossy, rank->rank);
	if (lossy.count > 0) {
		AUTO(memory_release)
		char *who = describe_ranks(lossy.items, lossy.count, RANKS_WIDTH);
		string_list_adopt(
			&warnings,
			string_format("%s lost events, after which messages may be matched "
				      "wrongly: do not rely on the waits",
				      who));
	}
	add_count(&warnings, counts->unmatched_sends, "send", "with no receive on record");
	add_count(&warnings, counts->unmatched_receives, "receive",
		  "with no send on record; waiting there is not counted");
	add_count(&warnings, counts->incomplete_collectives, "collective",
		  "with members that are not on record; waiting for those is not counted");
	add_count(&warnings, counts->resized_messages, "message",
		  "received with another size than was sent, and perhaps matched wrongly");
	add_count(&warnings, counts->backward_messages, "message",
		  "received before being sent, by the clocks; waiting there is not counted");
	return warnings;
}

char *describe_alignment(const struct alignment_summary *alignment)
{
	if (alignment->clock_count <= 1)
		return NULL;
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "%s clocks were aligned, by up to %s and %.1f ppm",
		      text_count(alignment->clock_count).text,
		      text_duration(alignment->offset_ns).text,
		      alignment->drift * PARTS_PER_MILLION);
	if (isfinite(alignment->uncertainty_ns))
		buffer_printf(&text, ", to within %s",
			      text_duration(alignment->uncertainty_ns).text);
	else
		buffer_puts(&text, ", but the ranks exchange too little to tell how well");
	if (alignment->step_count > 0)
		buffer_printf(&text, "; %s step%s of up to %s in all keep messages in order",
			      text_count(alignment->step_count).text,
			      text_plural(alignment->step_count),
			      text_duration(alignment->stepped_ns).text);
	return string_copy(buffer_text(&text));
}

char *describe_crowding(const struct job *job)
{
	AUTO(string_table_release) struct string_table hosts = {0};
	AUTO(memory_release) uint64_t *rank_counts = memory_new(job->ranks.count, sizeof(uint64_t));
	VEC_FOREACH(rank, &job->ranks)
		rank_counts[string_table_intern(&hosts, rank->host)]++;
	VEC_FOREACH(rank, &job->ranks) {
		uint64_t count = rank_counts[string_table_intern(&hosts, rank->host)];
		if (rank->cpu_count > 0 && count > rank->cpu_count)
			return string_format("%s ranks shared the %s CPU%s of %s, so their times "
					     "include waiting for one",
					     text_count(count).text,
					     text_count(rank->cpu_count).text,
					     text_plural(rank->cpu_count), rank->host);
	}
	return NULL;
}
