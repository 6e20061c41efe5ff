#include "analysis/mpi/replay.h"

#include "analysis/mpi/collectives.h"
#include "analysis/mpi/messages.h"
#include "analysis/mpi/schedule.h"

// Since calls are taken in the order of their starts, an actor that waits is still in its call
// when the late one begins its own. Nothing ever blocks, so a gap in a file cannot stop a replay.

struct director {
	struct replay replay;
	struct messages *messages;
	struct collectives *collectives;
};

static void cast_actors(struct replay *replay)
{
	const struct job *job = replay->job;
	uint32_t everyone = replay->profile->communicators.count;
	replay->groups[everyone] = (struct group){.is_ready = true, .id = everyone};
	for (uint32_t i = 0; i < job->log.threads.count; i++) {
		struct actor *actor = &replay->actors[i];
		actor->rank = job_rank_of_actor(job, i);
		actor->place = job_place(job, actor->rank);
		if (actor->place != NO_INDEX && replay->live_actors[actor->place]++ == 0)
			VEC_PUSH(&replay->groups[everyone].members, actor->rank);
	}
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

static void play_call(void *context, uint32_t acting, const struct logged_call *call, bool is_last)
{
	struct director *director = context;
	struct replay *replay = &director->replay;
	struct actor *actor = &replay->actors[acting];
	replay->acting = acting;
	replay->now_ns = call->enter_ns;
	actor->serial++;
	actor->activity = call->activity;
	actor->caller = call->caller;
	actor->enter_ns = actor->waited_until_ns = call->enter_ns;
	actor->leave_ns = call->leave_ns;
	actor->missing = 0;
	if (replay->listener->call)
		replay->listener->call(replay->listener->context, acting, call);

	const struct event_detail *details = logged_call_details(call);
	// MPI_Mprobe also posts a receive, which must not take the message from under the probe.
	for (size_t i = 0; i < call->detail_count; i++)
		if (details[i].kind == DETAIL_PROBE)
			messages_probe(director->messages, &details[i].message);
	for (size_t i = 0; i < call->detail_count; i++)
		play_detail(director, &details[i]);
	if (replay->job->log.activities.items[call->activity].role == ROLE_MPI_FINALIZE)
		collectives_finalize(director->collectives);
	if (is_last && --replay->live_actors[actor->place] == 0)
		collectives_end_rank(director->collectives, actor->place);
}

static void director_release(struct director *director)
{
	struct replay *replay = &director->replay;
	messages_free(director->messages);
	collectives_free(director->collectives);
	for (size_t i = 0; i <= replay->profile->communicators.count; i++) {
		vec_release(&replay->groups[i].members);
		vec_release(&replay->groups[i].remote_members);
	}
	free(replay->actors);
	free(replay->live_actors);
	free(replay->groups);
	free(replay->group_ids);
}

/// `alignment` is NULL to keep the files' own times.
static struct error *direct(struct job *job, const struct profile *profile,
			    const struct alignment *alignment,
			    const struct replay_listener *listener, struct replay_result *out)
{
	AUTO(director_release) struct director director = {0};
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
	cast_actors(&director.replay);
	schedule_play(job, alignment, play_call, &director);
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
