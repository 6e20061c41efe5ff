#include "analysis/replay.h"

#include "analysis/collectives.h"
#include "analysis/messages.h"

// Since calls are taken in the order of their starts, an actor that waits is still in its call
// when the late one begins its own. Nothing ever blocks, so a gap in a file cannot stop a replay.

/// An actor's next call.
struct turn {
	int64_t order;
	uint32_t actor;
};

struct director {
	struct replay replay;
	/// NULL to keep the files' own times.
	const struct alignment *alignment;
	struct messages *messages;
	struct collectives *collectives;
	/// A binary heap, with the earliest first.
	VEC(struct turn) turns;
	struct logged_call call;
};

static void sift_down(struct director *director, size_t position, struct turn turn)
{
	struct turn *turns = director->turns.items;
	size_t count = director->turns.count;
	for (size_t child; (child = 2 * position + 1) < count; position = child) {
		child += child + 1 < count && turns[child + 1].order < turns[child].order;
		if (turns[child].order >= turn.order)
			break;
		turns[position] = turns[child];
	}
	turns[position] = turn;
}

static uint64_t clock_time(const struct director *director, const struct actor *actor,
			   uint64_t time_ns)
{
	return director->alignment ? alignment_time(director->alignment, actor->rank, time_ns)
				   : time_ns;
}

/// Returns false if the actor has no more calls.
static bool next_turn(struct director *director, uint32_t index, struct turn *out)
{
	struct actor *actor = &director->replay.actors[index];
	if (!log_reader_advance(&actor->reader))
		return false;
	uint64_t time_ns = clock_time(director, actor, actor->reader.time_ns);
	*out = (struct turn){(int64_t)(time_ns - actor->origin_ns), index};
	return true;
}

/// Unaligned clocks may be far apart, and all that is sent in the meantime would be in flight.
/// The ranks leave MPI_Init at about the same moment.
static void guess_origins(struct replay *replay)
{
	const struct call_log *log = &replay->job->log;
	AUTO(memory_release)
	uint64_t *origins_ns = memory_new(replay->job->ranks.count, sizeof(*origins_ns));
	for (size_t i = 0; i < log->threads.count; i++)
		if (replay->actors[i].place != NO_INDEX && log->threads.items[i].initialized)
			origins_ns[replay->actors[i].place] = log->threads.items[i].start_ns;
	for (size_t i = 0; i < log->threads.count; i++)
		if (replay->actors[i].place != NO_INDEX)
			replay->actors[i].origin_ns = origins_ns[replay->actors[i].place];
}

static void cast_actors(struct director *director)
{
	struct replay *replay = &director->replay;
	struct job *job = replay->job;
	for (size_t i = 0; i < job->log.threads.count; i++) {
		const struct logged_thread *thread = &job->log.threads.items[i];
		replay->actors[i] = (struct actor){
			.reader = {.log = &job->log, .thread = thread},
			.rank = job->thread_ranks.items[thread->thread.index],
			.place = job_place_of_thread(job, thread->thread),
		};
	}
	if (!director->alignment)
		guess_origins(replay);

	uint32_t everyone = replay->profile->communicators.count;
	replay->groups[everyone] = (struct group){.is_ready = true, .id = everyone};
	for (uint32_t i = 0; i < job->log.threads.count; i++) {
		const struct actor *actor = &replay->actors[i];
		struct turn turn;
		if (actor->place == NO_INDEX || !next_turn(director, i, &turn))
			continue;
		VEC_PUSH(&director->turns, turn);
		if (replay->live_actors[actor->place]++ == 0)
			VEC_PUSH(&replay->groups[everyone].members, actor->rank);
	}
	for (size_t i = director->turns.count; i-- > 0;)
		sift_down(director, i, director->turns.items[i]);
}

static void play_detail(struct director *director, const struct event_detail *detail)
{
	if (detail->kind == DETAIL_SEND)
		messages_send(director->messages, &detail->message);
	else if (detail->kind == DETAIL_POST)
		messages_post(director->messages, &detail->message);
	else if (detail->kind == DETAIL_RECEIVE)
		messages_receive(director->messages, &detail->message);
	else if (detail->kind == DETAIL_COLLECTIVE)
		collectives_start(director->collectives, &detail->collective);
	else if (detail->kind == DETAIL_COMPLETE &&
		 !messages_complete(director->messages, detail->request))
		collectives_complete(director->collectives, detail->request);
}

static void play_call(struct director *director, struct turn turn)
{
	struct replay *replay = &director->replay;
	struct actor *actor = &replay->actors[turn.actor];
	struct logged_call *call = &director->call;
	log_reader_read(&actor->reader, call);
	replay->acting = turn.actor;
	replay->now_ns = (uint64_t)turn.order + actor->origin_ns;
	actor->serial++;
	actor->activity = call->activity;
	actor->caller = call->caller;
	actor->enter_ns = actor->waited_until_ns = replay->now_ns;
	actor->leave_ns = clock_time(director, actor, call->leave_ns);
	actor->missing = 0;
	if (replay->listener->call)
		replay->listener->call(replay->listener->context, turn.actor, call, actor->enter_ns,
				       actor->leave_ns);

	// MPI_Mprobe also posts a receive, which must not take the message from under the probe.
	VEC_FOREACH(detail, &call->details)
		if (detail->kind == DETAIL_PROBE)
			messages_probe(director->messages, &detail->message);
	VEC_FOREACH(detail, &call->details)
		play_detail(director, detail);
	if (replay->job->log.activities.items[call->activity].role == ROLE_MPI_FINALIZE)
		collectives_finalize(director->collectives);
}

static void play(struct director *director)
{
	struct replay *replay = &director->replay;
	while (director->turns.count > 0) {
		struct turn turn = director->turns.items[0];
		play_call(director, turn);
		if (!next_turn(director, turn.actor, &turn)) {
			uint32_t place = replay->actors[turn.actor].place;
			if (--replay->live_actors[place] == 0)
				collectives_end_rank(director->collectives, place);
			turn = director->turns.items[--director->turns.count];
		}
		sift_down(director, 0, turn);
	}
}

static void director_release(struct director *director)
{
	struct replay *replay = &director->replay;
	messages_free(director->messages);
	collectives_free(director->collectives);
	vec_release(&director->turns);
	logged_call_release(&director->call);
	for (size_t i = 0; i < replay->job->log.threads.count; i++)
		log_reader_release(&replay->actors[i].reader);
	for (size_t i = 0; i <= replay->profile->communicators.count; i++) {
		vec_release(&replay->groups[i].members);
		vec_release(&replay->groups[i].remote_members);
	}
	free(replay->actors);
	free(replay->live_actors);
	free(replay->groups);
	free(replay->group_ids);
}

static struct error *direct(struct job *job, const struct profile *profile,
			    const struct alignment *alignment,
			    const struct replay_listener *listener, struct replay_result *out)
{
	AUTO(director_release) struct director director = {.alignment = alignment};
	director.replay = (struct replay){
		.job = job,
		.profile = profile,
		.listener = listener,
		.actors = memory_new(job->log.threads.count, sizeof(struct actor)),
		.live_actors = memory_new(job->ranks.count, sizeof(uint32_t)),
		.groups = memory_new(profile->communicators.count + 1, sizeof(struct group)),
		.group_ids = communicator_identities(profile),
	};
	director.messages = messages_new(&director.replay);
	director.collectives = collectives_new(&director.replay);
	cast_actors(&director);
	play(&director);
	out->matrix = messages_finish(director.messages);
	out->counts = director.replay.counts;
	return spool_take_failure(&job->log.spool);
}

struct error *replay_run(struct job *job, const struct profile *profile,
			 const struct replay_listener *listener, struct replay_result *out)
{
	return direct(job, profile, job->alignment, listener, out);
}

static void add_order(void *context, const struct matched_message *message)
{
	struct job *job = context;
	alignment_add_order(job->alignment, job_rank_of_actor(job, message->sender),
			    message->send_ns, job_rank_of_actor(job, message->receiver),
			    message->receive_ns);
}

static void add_collective(void *context, const struct alignment_member *members, size_t count)
{
	alignment_add_collective(((struct job *)context)->alignment, members, count);
}

struct error *replay_align(struct job *job, const struct profile *profile,
			   struct alignment_summary *out)
{
	if (alignment_needs_order(job->alignment)) {
		const struct replay_listener listener = {job, .message = add_order,
							 .collective = add_collective};
		struct replay_result result;
		struct error *err = direct(job, profile, NULL, &listener, &result);
		vec_release(&result.matrix);
		if (err)
			return err;
	}
	return alignment_solve(job->alignment, out);
}
