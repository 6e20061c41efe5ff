#include "trace/mpi_decoder.h"

#include <string.h>

#include "profile/communicators.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "wire/mpi_step.h"

_Static_assert(sizeof(struct mpi_record) <= MAX_PAYLOAD_VALUES * sizeof(uint64_t),
	       "a payload holds any record");
// NOLINTNEXTLINE(misc-redundant-expression): that they are equal is the point.
_Static_assert(MPI_WIRE_ANY == DETAIL_ANY && MPI_WIRE_ROOT == ROOT_SELF,
	       "peers, tags and roots pass unchanged");

/// The groups of the communicator that a thread is defining.
struct draft {
	rank_list members;
	rank_list remote_members;
	bool is_malformed;
};

struct mpi_process {
	uint32_t rank;
	/// Its MPI_COMM_WORLD is not the job that the launcher started, so its ranks mean nothing.
	bool is_estranged;
	struct index_map communicator_by_key;
};

struct mpi_decoder {
	struct recording *recording;
	/// By thread.
	VEC(struct draft) drafts;
	VEC(struct mpi_process) processes;
	struct index_map process_by_pid;
	/// This trace holds the ranks of a whole job, as hotseat has started their launcher.
	bool holds_ranks;
	/// How many of the profile's threads have been given their rank.
	uint32_t ranked_threads;
	bool knows_library;
	bool has_left_out;
};

struct mpi_decoder *mpi_decoder_new(struct recording *recording)
{
	struct mpi_decoder *decoder = memory_new(1, sizeof(*decoder));
	decoder->recording = recording;
	return decoder;
}

static void draft_release(struct draft *draft)
{
	vec_release(&draft->members);
	vec_release(&draft->remote_members);
}

void mpi_decoder_free(struct mpi_decoder *decoder)
{
	VEC_FOREACH(draft, &decoder->drafts)
		draft_release(draft);
	vec_release(&decoder->drafts);
	VEC_FOREACH(process, &decoder->processes)
		index_map_release(&process->communicator_by_key);
	vec_release(&decoder->processes);
	index_map_release(&decoder->process_by_pid);
	free(decoder);
}

static struct mpi_process *process_of(struct mpi_decoder *decoder, struct thread_id thread)
{
	uint32_t pid = decoder->recording->profile->threads.items[thread.index].pid;
	uint32_t index = index_map_get(&decoder->process_by_pid, pid);
	if (index != NO_INDEX)
		return &decoder->processes.items[index];
	index_map_put(&decoder->process_by_pid, pid, (uint32_t)decoder->processes.count);
	VEC_PUSH(&decoder->processes, (struct mpi_process){.rank = NO_INDEX});
	return &VEC_LAST(&decoder->processes);
}

static struct draft *draft_of(struct mpi_decoder *decoder, struct thread_id thread)
{
	while (decoder->drafts.count <= thread.index)
		VEC_PUSH(&decoder->drafts, (struct draft){0});
	return &decoder->drafts.items[thread.index];
}

static void leave_out(struct mpi_decoder *decoder)
{
	if (!decoder->has_left_out)
		recording_warn(decoder->recording,
			       error_new("some messages are missing, as the record of their "
					 "communicator was lost or overwritten"));
	decoder->has_left_out = true;
}

static void rank_new_threads(struct mpi_decoder *decoder)
{
	struct profile *profile = decoder->recording->profile;
	for (; decoder->holds_ranks && decoder->ranked_threads < profile->threads.count;
	     decoder->ranked_threads++) {
		struct thread_id thread = {decoder->ranked_threads};
		uint32_t rank = process_of(decoder, thread)->rank;
		if (rank != NO_INDEX)
			profile_set_fact(profile, (struct fact){.subject = FACT_OF_THREAD,
								.index = thread.index,
								.name = FACT_RANK,
								.number = rank});
	}
}

static void start(struct mpi_decoder *decoder, struct thread_id thread,
		  const struct mpi_record *record)
{
	static const char *const names[MPI_FAMILY_COUNT] = {
		[MPI_FAMILY_OPEN_MPI] = "Open MPI",
		[MPI_FAMILY_MPICH] = "MPICH",
	};
	uint32_t rank = record->start.rank;
	uint32_t rank_count = record->start.rank_count;
	if (record->start.family >= MPI_FAMILY_COUNT || rank >= rank_count ||
	    rank_count > MAX_RANKS)
		return;
	struct profile *profile = decoder->recording->profile;
	profile_set_text(profile, FACT_MPI, names[record->start.family]);
	decoder->knows_library = true;
	process_of(decoder, thread)->rank = rank;

	if (!profile_find_fact(profile, FACT_OF_RUN, 0, FACT_RANK)) {
		decoder->holds_ranks |= rank_count > 1;
		decoder->ranked_threads = 0;
		if (rank_count > 1)
			profile_set_count(profile, FACT_RANK_COUNT, rank_count);
		return;
	}
	uint64_t launched_count = profile_count(profile, FACT_OF_RUN, 0, FACT_RANK_COUNT);
	if (launched_count ? launched_count == rank_count : rank_count > 1) {
		profile_set_fact(profile, (struct fact){.name = FACT_RANK, .number = rank});
		profile_set_count(profile, FACT_RANK_COUNT, rank_count);
		return;
	}
	process_of(decoder, thread)->is_estranged = true;
	recording_warn(
		decoder->recording,
		error_hint(error_new("MPI_COMM_WORLD has %u rank%s, which is not the job that "
				     "was launched, so messages are left out",
				     rank_count, rank_count == 1 ? "" : "s"),
			   "use the launcher of the program's own MPI, or srun's --mpi"));
}

static void note_gap(struct mpi_decoder *decoder, uint64_t gap)
{
#define ONLY_TIMED " are timed, but their transfers and waits are not analysed"
	static const char *const warnings[MPI_GAP_COUNT] = {
		[MPI_GAP_ONE_SIDED] = "one-sided MPI calls" ONLY_TIMED,
		[MPI_GAP_FILES] = "MPI's file operations" ONLY_TIMED,
		[MPI_GAP_NEIGHBOURS] = "neighbourhood collectives" ONLY_TIMED,
		[MPI_GAP_VERSION_4] = "MPI 4's sessions, partitioned transfers, persistent "
				      "collectives and MPI_Isendrecv" ONLY_TIMED,
		[MPI_GAP_OTHER_JOBS] = "MPI calls that reach other jobs" ONLY_TIMED,
		[MPI_GAP_UNKNOWN_LIBRARY] =
			"an MPI library is left alone, and its calls are not recorded: it has the "
			"binary interface of neither Open MPI 3 to 5 nor MPICH",
		[MPI_GAP_SECOND_LIBRARY] = "a process has two MPI libraries, and only the calls of "
					   "the first are recorded",
		[MPI_GAP_READ_ONLY_LIBRARY] =
			"MPI calls are missing, as the system forbids changing "
			"the library's symbols",
		[MPI_GAP_NO_MEMORY] = "some messages are missing, as the program ran out of memory",
	};
#undef ONLY_TIMED
	if (gap == MPI_GAP_NONE || gap >= MPI_GAP_COUNT)
		return;
	decoder->knows_library = true;
	recording_warn(decoder->recording, error_new("%s", warnings[gap]));
}

static void add_members(struct draft *draft, rank_list *group, struct mpi_members run)
{
	draft->is_malformed |= run.count > MAX_RANKS - group->count;
	for (int64_t i = 0; !draft->is_malformed && i < (int64_t)run.count; i++) {
		int64_t rank = run.first + i * run.stride;
		draft->is_malformed = rank < 0 || rank >= MAX_RANKS;
		VEC_PUSH(group, (uint32_t)rank);
	}
}

static char *name_communicator(const struct profile *profile, uint64_t key,
			       struct function_id creator)
{
	if (key == MPI_KEY_WORLD || key == MPI_KEY_SELF)
		return string_copy(key == MPI_KEY_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
	return creator.index == NO_INDEX
		       ? string_copy("")
		       : string_format("from %s", profile->functions.items[creator.index].name);
}

static void define(struct mpi_decoder *decoder, struct thread_id thread,
		   const struct mpi_record *record, struct function_id creator)
{
	AUTO(draft_release) struct draft draft = *draft_of(decoder, thread);
	*draft_of(decoder, thread) = (struct draft){0};
	uint64_t key = record->definition.key;
	if (key == 0 || draft.is_malformed)
		return;

	struct profile *profile = decoder->recording->profile;
	struct index_map *known = &process_of(decoder, thread)->communicator_by_key;
	AUTO(memory_release) char *name = name_communicator(profile, key, creator);
	AUTO(memory_release)
	char *members = rank_list_format(draft.members.items, draft.members.count);
	AUTO(memory_release)
	char *remote = rank_list_format(draft.remote_members.items, draft.remote_members.count);
	struct communicator communicator = {.members = members, .remote_members = remote};
	uint32_t original = index_map_get(known, record->definition.original_key);
	if (original != NO_INDEX)
		communicator = profile->communicators.items[original];
	communicator.key = key;
	communicator.name = name;
	if (communicator_count_groups(&communicator))
		index_map_put(known, key, profile_add_communicator(profile, communicator).index);
}

/// Returns how many peers the communicator has, or 0 if it is unknown.
static uint32_t find_communicator(const struct profile *profile, const struct mpi_process *process,
				  uint64_t key, struct communicator_id *out)
{
	out->index = index_map_get(&process->communicator_by_key, key);
	return out->index == NO_INDEX
		       ? 0
		       : communicator_peer_count(&profile->communicators.items[out->index]);
}

static bool read_message(const struct profile *profile, const struct mpi_process *process,
			 const struct mpi_message *message, struct event_detail *out)
{
	out->message = (struct message_detail){.peer = message->peer,
					       .tag = message->tag,
					       .bytes = message->bytes,
					       .request = message->request};
	uint32_t peer_count = find_communicator(profile, process, message->communicator,
						&out->message.communicator);
	return message->peer < peer_count ||
	       (peer_count > 0 && message->peer == DETAIL_ANY && out->kind == DETAIL_POST);
}

static bool read_collective(const struct profile *profile, const struct mpi_process *process,
			    const struct mpi_collective *collective, struct collective_detail *out)
{
	*out = (struct collective_detail){.kind = collective->kind,
					  .root = collective->root,
					  .sent_bytes = collective->sent_bytes,
					  .received_bytes = collective->received_bytes,
					  .request = collective->request};
	uint32_t peer_count =
		find_communicator(profile, process, collective->communicator, &out->communicator);
	return peer_count > 0 && collective->kind < COLLECTIVE_KIND_COUNT &&
	       (out->root < peer_count || out->root >= ROOT_SELF);
}

static void add_detail(struct mpi_decoder *decoder, struct thread_id thread,
		       const struct mpi_record *record, uint64_t time_ns)
{
	static const enum detail_kind kinds[MPI_STEP_COUNT] = {
		[MPI_STEP_SEND] = DETAIL_SEND,
		[MPI_STEP_POST] = DETAIL_POST,
		[MPI_STEP_RECEIVE] = DETAIL_RECEIVE,
		[MPI_STEP_PROBE] = DETAIL_PROBE,
		[MPI_STEP_COLLECTIVE] = DETAIL_COLLECTIVE,
		[MPI_STEP_COMPLETE] = DETAIL_COMPLETE,
		[MPI_STEP_CANCEL] = DETAIL_CANCEL,
	};
	const struct profile *profile = decoder->recording->profile;
	const struct mpi_process *process = process_of(decoder, thread);
	if (process->is_estranged)
		return;
	struct event_detail detail = {.kind = kinds[record->step]};
	bool is_valid = true;
	if (detail_form(detail.kind) == FORM_MESSAGE)
		is_valid = read_message(profile, process, &record->message, &detail);
	else if (detail_form(detail.kind) == FORM_COLLECTIVE)
		is_valid =
			read_collective(profile, process, &record->collective, &detail.collective);
	else
		detail.request = record->number;
	if (is_valid)
		recording_add_detail(decoder->recording, thread, time_ns, &detail);
	else
		leave_out(decoder);
}

void mpi_decoder_add(struct mpi_decoder *decoder, struct thread_id thread,
		     const struct payload *payload)
{
	struct mpi_record record;
	memcpy(&record, payload->values, sizeof(record));
	struct draft *draft = draft_of(decoder, thread);
	switch (record.step) {
	case MPI_STEP_START:
		start(decoder, thread, &record);
		break;
	case MPI_STEP_ABORT:
		profile_set_fact(
			decoder->recording->profile,
			(struct fact){.name = FACT_MPI_ABORT, .number = (int)record.number});
		break;
	case MPI_STEP_GAP:
		note_gap(decoder, record.number);
		break;
	case MPI_STEP_MEMBERS:
		add_members(draft, &draft->members, record.members);
		break;
	case MPI_STEP_REMOTE_MEMBERS:
		add_members(draft, &draft->remote_members, record.members);
		break;
	case MPI_STEP_DEFINE:
		define(decoder, thread, &record, payload->function);
		break;
	default:
		if (record.step < MPI_STEP_COUNT)
			add_detail(decoder, thread, &record, payload->time_ns);
	}
	rank_new_threads(decoder);
}

void mpi_decoder_finish(struct mpi_decoder *decoder)
{
	rank_new_threads(decoder);
	const struct profile *profile = decoder->recording->profile;
	if (!decoder->knows_library && profile_find_fact(profile, FACT_OF_RUN, 0, FACT_RANK))
		recording_warn(decoder->recording,
			       error_new("no MPI calls were recorded: the program did not "
					 "initialise MPI, or has it linked statically"));
}
