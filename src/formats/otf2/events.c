#include "formats/otf2/operations.h"
#include "formats/otf2/state.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/ranks.h"

enum {
	/// Score-P's tools expect the nth thread of a process to be its id plus n times 2^32.
	THREAD_ID_SHIFT = 32,
	MAX_TEAM_SIZE = 1 << 16,
};

static uint32_t find_process(struct archive_writer *writer, uint32_t rank, struct thread_id thread)
{
	uint64_t key =
		rank != NO_INDEX
			? index_pair(true, rank)
			: index_pair(false, writer->profile->threads.items[thread.index].pid);
	uint32_t index = index_map_get(&writer->process_by_key, key);
	if (index != NO_INDEX)
		return index;
	index_map_put(&writer->process_by_key, key, writer->processes.count);
	OTF2_LocationRef id = rank;
	if (rank == NO_INDEX)
		id = writer->processes.count +
		     (profile_is_of_job(writer->profile) || writer->profile->communicators.count > 0
			      ? MAX_RANKS
			      : 0);
	VEC_PUSH(&writer->processes, (struct process){rank, thread, .id = id});
	return writer->processes.count - 1;
}

static void add_location(struct archive_writer *writer, uint32_t rank, struct thread_id thread)
{
	uint32_t index = find_process(writer, rank, thread);
	struct process *process = &writer->processes.items[index];
	OTF2_LocationRef id = process->id | (uint64_t)process->location_count++ << THREAD_ID_SHIFT;
	VEC_PUSH(&writer->locations,
		 (struct location){.id = id, .thread = thread, .process = index});
}

/// The library gives it a buffer, and counts it among the archive's.
static void open_location(struct archive_writer *writer, struct location *location)
{
	location->events = OTF2_Archive_GetEvtWriter(writer->archive, location->id);
	location->was_opened = true;
	VEC_PUSH(&writer->open_locations, location - writer->locations.items);
	if (!location->events)
		archive_note_result(writer, OTF2_ERROR_INVALID);
}

static void add_thread(struct archive_writer *writer, struct thread_id thread)
{
	writer->location_of_thread[thread.index] = writer->locations.count;
	add_location(writer, profile_thread_rank(writer->profile, thread), thread);
}

void archive_add_speakers(struct archive_writer *writer)
{
	for (uint32_t i = 0; i < writer->profile->threads.count; i++)
		if (profile_count(writer->profile, FACT_OF_THREAD, i, FACT_SPEAKS_FOR_RANK))
			add_thread(writer, (struct thread_id){i});
}

void archive_add_silent_ranks(struct archive_writer *writer, uint32_t rank_count)
{
	for (uint32_t rank = 0; rank < rank_count; rank++)
		if (process_of_rank(writer, rank) == NO_INDEX)
			add_location(writer, rank, (struct thread_id){NO_INDEX});
	VEC_FOREACH(location, &writer->locations) {
		if (location->was_opened || writer->failure)
			continue;
		open_location(writer, location);
		archive_writer_end_threads(writer);
	}
}

static struct location *find_location(struct archive_writer *writer,
				      const struct event_batch *batch)
{
	if (writer->location_of_thread[batch->thread.index] == NO_INDEX)
		add_thread(writer, batch->thread);
	struct location *location =
		&writer->locations.items[writer->location_of_thread[batch->thread.index]];
	if (!location->was_opened) {
		open_location(writer, location);
		location->read_ns = batch->times_ns[0];
	}
	return location;
}

/// An intercommunicator is written as one group, of its first side and then the other. OTF2's own
/// record for it crashes the Python bindings of version 3.0, and older readers do not know it.
static uint32_t peer_in_archive(const struct archive_writer *writer, struct communicator_id id,
				uint32_t peer)
{
	const struct communicator *side = &writer->profile->communicators.items[id.index];
	bool is_first_side =
		side->remote_size > 0 && writer->communicator_ids[id.index] == id.index;
	return is_first_side ? side->size + peer : peer;
}

static OTF2_ErrorCode put_collective_end(const struct archive_writer *writer,
					 OTF2_EvtWriter *events,
					 const struct collective_detail *detail, uint64_t time_ns)
{
	OTF2_CollectiveOp operation = collective_operation(detail->kind);
	OTF2_CommRef communicator = writer->communicator_ids[detail->communicator.index];
	uint32_t root = detail->root == DETAIL_ANY ? OTF2_COLLECTIVE_ROOT_NONE
			: detail->root == ROOT_SELF
				? OTF2_COLLECTIVE_ROOT_SELF
				: peer_in_archive(writer, detail->communicator, detail->root);
	if (detail->request)
		return OTF2_EvtWriter_NonBlockingCollectiveComplete(
			events, NULL, time_ns, operation, communicator, root, detail->sent_bytes,
			detail->received_bytes, detail->request);
	return OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, time_ns, operation, communicator, root,
					       detail->sent_bytes, detail->received_bytes);
}

static OTF2_ErrorCode put_message(const struct archive_writer *writer, OTF2_EvtWriter *events,
				  const struct event_detail *detail, uint64_t time_ns)
{
	const struct message_detail *message = &detail->message;
	OTF2_CommRef communicator = writer->communicator_ids[message->communicator.index];
	uint32_t peer = peer_in_archive(writer, message->communicator, message->peer);
	bool is_send = detail->kind == DETAIL_SEND;
	if (message->request)
		return (is_send ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv)(
			events, NULL, time_ns, peer, communicator, message->tag, message->bytes,
			message->request);
	return (is_send ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
		events, NULL, time_ns, peer, communicator, message->tag, message->bytes);
}

static OTF2_ErrorCode put_completion(struct archive_writer *writer, const struct location *location,
				     uint64_t request, uint64_t time_ns)
{
	uint32_t index = index_map_take(&writer->collective_by_request,
					request_key(location->process, request));
	if (index == NO_INDEX)
		return OTF2_EvtWriter_MpiIsendComplete(location->events, NULL, time_ns, request);
	POOL_GIVE_BACK(&writer->collectives, index);
	const struct collective_detail *collective = POOL_AT(&writer->collectives, index);
	return collective->kind == COLLECTIVE_OTHER
		       ? OTF2_SUCCESS
		       : put_collective_end(writer, location->events, collective, time_ns);
}

static OTF2_ErrorCode put_ending(struct archive_writer *writer, const struct location *location,
				 const struct event_detail *detail, uint64_t time_ns)
{
	switch (detail->kind) {
	case DETAIL_RECEIVE:
		return put_message(writer, location->events, detail, time_ns);
	case DETAIL_COLLECTIVE:
		return put_collective_end(writer, location->events, &detail->collective, time_ns);
	case DETAIL_COMPLETE:
		return put_completion(writer, location, detail->request, time_ns);
	default:
		return OTF2_EvtWriter_MpiRequestCancelled(location->events, NULL, time_ns,
							  detail->request);
	}
}

static void put_endings(struct archive_writer *writer, struct location *location, uint64_t time_ns)
{
	VEC_FOREACH(detail, &location->endings)
		archive_check(writer, put_ending(writer, location, detail, time_ns));
	location->endings.count = 0;
	location->written_ns = time_ns;
}

/// OTF2 has no operation for those among neighbours, which stay plain calls.
static OTF2_ErrorCode begin_collective(struct archive_writer *writer, struct location *location,
				       const struct event_detail *detail, uint64_t time_ns)
{
	uint64_t request = detail->collective.request;
	if (request) {
		uint32_t index = POOL_TAKE(&writer->collectives);
		*POOL_AT(&writer->collectives, index) = detail->collective;
		index_map_put(&writer->collective_by_request,
			      request_key(location->process, request), index);
	}
	if (detail->collective.kind == COLLECTIVE_OTHER) {
		writer->counts.plain_collectives++;
		return OTF2_SUCCESS;
	}
	if (request)
		return OTF2_EvtWriter_NonBlockingCollectiveRequest(location->events, NULL, time_ns,
								   request);
	VEC_PUSH(&location->endings, *detail);
	return OTF2_EvtWriter_MpiCollectiveBegin(location->events, NULL, time_ns);
}

/// What begins goes to the start of its call, and what ends to its end. Those are the times that
/// the clocks were aligned by, so no message comes before it is sent.
static void add_mpi_detail(struct archive_writer *writer, struct location *location,
			   const struct event_detail *detail, uint64_t time_ns)
{
	bool in_call = location->calls.count > 0 && writer->is_mpi[VEC_LAST(&location->calls)];
	if (!in_call)
		location->written_ns = time_ns;
	if (location->endings.count == 0)
		location->ending_depth = location->calls.count;

	OTF2_EvtWriter *events = location->events;
	writer->counts.messages += detail->kind == DETAIL_SEND;
	if (detail->kind == DETAIL_SEND)
		archive_check(writer, put_message(writer, events, detail, location->written_ns));
	else if (detail->kind == DETAIL_POST)
		archive_check(writer,
			      OTF2_EvtWriter_MpiIrecvRequest(events, NULL, location->written_ns,
							     detail->message.request));
	else if (detail->kind == DETAIL_COLLECTIVE)
		archive_check(writer,
			      begin_collective(writer, location, detail, location->written_ns));
	else if (detail->kind != DETAIL_PROBE)
		VEC_PUSH(&location->endings, *detail);
	if (!in_call)
		put_endings(writer, location, time_ns);
}

/// A team's members must be named before they are all seen. So the teams of one size in a process
/// are taken for one, and a thread that does not fit that gets NO_INDEX.
static uint32_t find_team(struct archive_writer *writer, const struct location *location,
			  struct team_detail detail)
{
	if (detail.member >= detail.size || detail.size > MAX_TEAM_SIZE)
		return NO_INDEX;
	uint64_t key = index_pair(location->process, detail.size);
	uint32_t index = index_map_get(&writer->team_by_key, key);
	if (index == NO_INDEX) {
		index = writer->teams.count;
		index_map_put(&writer->team_by_key, key, index);
		VEC_PUSH(&writer->teams, (struct thread_team){0});
	}
	struct thread_team *team = &writer->teams.items[index];
	while (team->members.count <= detail.member)
		VEC_PUSH(&team->members, NO_INDEX);
	uint32_t self = location - writer->locations.items;
	if (team->members.items[detail.member] == NO_INDEX)
		team->members.items[detail.member] = self;
	return team->members.items[detail.member] == self
		       ? writer->profile->communicators.count + index
		       : NO_INDEX;
}

static void end_team(struct archive_writer *writer, struct location *location, uint64_t time_ns)
{
	uint32_t team = location->teams.items[--location->teams.count];
	if (team != NO_INDEX)
		archive_check(writer,
			      OTF2_EvtWriter_ThreadTeamEnd(location->events, NULL, time_ns, team));
}

static void add_team_detail(struct archive_writer *writer, struct location *location,
			    const struct event_detail *detail, uint64_t time_ns)
{
	OTF2_EvtWriter *events = location->events;
	location->written_ns = time_ns;
	if (detail->kind == DETAIL_FORK) {
		archive_check(writer,
			      OTF2_EvtWriter_ThreadFork(events, NULL, time_ns, OTF2_PARADIGM_OPENMP,
							detail->team.size));
	} else if (detail->kind == DETAIL_JOIN) {
		archive_check(writer, OTF2_EvtWriter_ThreadJoin(events, NULL, time_ns,
								OTF2_PARADIGM_OPENMP));
	} else if (detail->kind == DETAIL_TEAM_BEGIN) {
		uint32_t team = find_team(writer, location, detail->team);
		VEC_PUSH(&location->teams, team);
		writer->counts.teamless_parts += team == NO_INDEX;
		if (team != NO_INDEX)
			archive_check(writer,
				      OTF2_EvtWriter_ThreadTeamBegin(events, NULL, time_ns, team));
	} else if (detail->kind == DETAIL_TEAM_END && location->teams.count > 0) {
		end_team(writer, location, time_ns);
	}
}

static void add_detail(struct archive_writer *writer, struct location *location,
		       const struct event_detail *detail, uint64_t time_ns)
{
	if (detail_is_mpi(detail->kind))
		add_mpi_detail(writer, location, detail, time_ns);
	else if (detail->kind != DETAIL_COUNTER)
		add_team_detail(writer, location, detail, time_ns);
	else if (!writer->is_untrusted[detail->counter.metric.index])
		VEC_PUSH(&location->counters, *detail);
}

/// Readers tie a reading to the start or end of a call that has the same time.
static void put_counters(struct archive_writer *writer, struct location *location, uint64_t time_ns)
{
	VEC_FOREACH(detail, &location->counters) {
		uint32_t *id = &writer->counter_ids[detail->counter.metric.index];
		if (*id == NO_INDEX) {
			*id = writer->counters.count;
			VEC_PUSH(&writer->counters, detail->counter.metric);
		}
		const OTF2_Type type = OTF2_TYPE_UINT64;
		const OTF2_MetricValue value = {.unsigned_int = detail->counter.value};
		archive_check(writer, OTF2_EvtWriter_Metric(location->events, NULL, time_ns, *id, 1,
							    &type, &value));
	}
	location->counters.count = 0;
	location->written_ns = time_ns;
}

static void enter(struct archive_writer *writer, struct location *location, uint32_t region,
		  uint64_t time_ns)
{
	put_counters(writer, location, time_ns);
	VEC_PUSH(&location->calls, region);
	archive_check(writer, OTF2_EvtWriter_Enter(location->events, NULL, time_ns, region));
	writer->counts.calls++;
}

static void leave(struct archive_writer *writer, struct location *location, uint64_t time_ns)
{
	if (location->calls.count <= location->ending_depth)
		put_endings(writer, location, time_ns);
	put_counters(writer, location, time_ns);
	uint32_t region = location->calls.items[--location->calls.count];
	archive_check(writer, OTF2_EvtWriter_Leave(location->events, NULL, time_ns, region));
}

static void put_own_time(struct archive_writer *writer, struct location *location, uint64_t time_ns)
{
	uint32_t region = own_time_region(writer);
	archive_check(writer,
		      OTF2_EvtWriter_Enter(location->events, NULL, location->read_ns, region));
	archive_check(writer, OTF2_EvtWriter_Leave(location->events, NULL, time_ns, region));
	location->written_ns = time_ns;
}

bool archive_writer_add(struct archive_writer *writer, const struct event_batch *batch)
{
	struct location *location = find_location(writer, batch);
	const struct event_detail *detail = batch->details;
	for (size_t i = 0; i < batch->count && !writer->failure; i++) {
		uint32_t code = batch->codes[i];
		uint64_t time_ns = batch->times_ns[i];
		if (code >= EVENT_ENTER)
			enter(writer, location, code - EVENT_ENTER, time_ns);
		else if (code <= EVENT_ABANDON)
			leave(writer, location, time_ns);
		else if (code == EVENT_DETAIL)
			add_detail(writer, location, detail++, time_ns);
		else if (code == EVENT_OWN_TIME && time_ns > location->read_ns)
			put_own_time(writer, location, time_ns);
		writer->counts.odd_endings += code == EVENT_UNWIND || code == EVENT_ABANDON;
		location->read_ns = time_ns;
	}
	return !writer->failure;
}

static void end_location(struct archive_writer *writer, struct location *location)
{
	writer->counts.open_calls += location->calls.count;
	while (location->teams.count > 0 && !writer->failure)
		end_team(writer, location, location->read_ns);
	while (location->calls.count > 0 && !writer->failure)
		leave(writer, location, location->read_ns);
	if (location->read_ns > writer->end_ns)
		writer->end_ns = location->read_ns;
	if (!writer->failure) {
		archive_check(writer, OTF2_EvtWriter_GetNumberOfEvents(location->events,
								       &location->event_count));
		archive_check(writer,
			      OTF2_Archive_CloseEvtWriter(writer->archive, TAKE(location->events)));
	}
	vec_release(&location->calls);
	vec_release(&location->teams);
	vec_release(&location->endings);
	vec_release(&location->counters);
}

void archive_writer_end_threads(struct archive_writer *writer)
{
	VEC_FOREACH(index, &writer->open_locations)
		end_location(writer, &writer->locations.items[*index]);
	writer->open_locations.count = 0;
}
