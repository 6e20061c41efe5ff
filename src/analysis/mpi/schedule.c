#include "analysis/mpi/schedule.h"

#include "base/relay.h"

struct source {
	struct log_reader reader;
	uint32_t rank;
	/// Subtracted from its times to put it in order with the others.
	uint64_t origin_ns;
};

/// An actor's next call.
struct turn {
	int64_t order;
	uint32_t actor;
};

/// The order of an actor that has no more calls.
#define NEVER INT64_MAX

enum {
	FIRST_TURN = 1
};

struct schedule {
	const struct alignment *alignment;
	/// By actor.
	struct source *sources;
	/// A tournament: each node has the earlier turn of nodes 2n and 2n + 1, and the actors' own
	/// turns follow the inner nodes. Unlike a heap, it needs no branches that go by chance.
	struct turn *turns;
	size_t actor_count;
};

struct audience {
	call_consumer *consume;
	void *context;
};

static inline void set_turn(struct schedule *schedule, struct turn turn)
{
	struct turn *turns = schedule->turns;
	size_t node = schedule->actor_count + turn.actor;
	for (; node > FIRST_TURN; node /= 2) {
		turns[node] = turn;
		struct turn rival = turns[node ^ 1];
		uint64_t rival_wins = -(uint64_t)(rival.order < turn.order);
		turn.order ^= (int64_t)(rival_wins & (uint64_t)(turn.order ^ rival.order));
		turn.actor ^= rival_wins & (turn.actor ^ rival.actor);
	}
	turns[FIRST_TURN] = turn;
}

static inline uint64_t clock_time(const struct schedule *schedule, const struct source *source,
				  uint64_t time_ns)
{
	return schedule->alignment ? alignment_time(schedule->alignment, source->rank, time_ns)
				   : time_ns;
}

/// Gives the actor its next turn. Returns false if it has no more calls.
static inline bool advance(struct schedule *schedule, uint32_t actor)
{
	struct source *source = &schedule->sources[actor];
	struct turn turn = {NEVER, actor};
	if (log_reader_advance(&source->reader))
		turn.order = (int64_t)(clock_time(schedule, source, source->reader.time_ns) -
				       source->origin_ns);
	set_turn(schedule, turn);
	return turn.order != NEVER;
}

/// By place. Unaligned clocks may be far apart, and all that is sent in the meantime would be in
/// flight. But the ranks leave MPI_Init at about the same moment. The caller frees the result.
static uint64_t *guess_origins(const struct job *job)
{
	uint64_t *origins_ns = memory_new(job->ranks.count, sizeof(*origins_ns));
	VEC_FOREACH(thread, &job->log.threads) {
		uint32_t place = job_place_of_thread(job, thread->thread);
		if (place != NO_INDEX && thread->initialized)
			origins_ns[place] = thread->start_ns;
	}
	return origins_ns;
}

static void add_sources(struct schedule *schedule, struct job *job)
{
	AUTO(memory_release) uint64_t *origins_ns = schedule->alignment ? NULL : guess_origins(job);
	schedule->actor_count = job->log.threads.count;
	schedule->sources = memory_new(schedule->actor_count, sizeof(*schedule->sources));
	size_t node_count = 2 * (schedule->actor_count + 1);
	schedule->turns = memory_new(node_count, sizeof(*schedule->turns));
	for (size_t node = 0; node < node_count; node++)
		schedule->turns[node].order = NEVER;
	for (uint32_t actor = 0; actor < job->log.threads.count; actor++) {
		const struct logged_thread *thread = &job->log.threads.items[actor];
		uint32_t place = job_place_of_thread(job, thread->thread);
		if (place == NO_INDEX)
			continue;
		schedule->sources[actor] = (struct source){
			.reader = {.log = &job->log, .thread = thread},
			.rank = job_rank_of_actor(job, actor),
			.origin_ns = origins_ns ? origins_ns[place] : 0,
		};
		advance(schedule, actor);
	}
}

/// A record of the relay. The call follows it.
struct cue {
	uint32_t actor;
	bool is_last;
};

/// The call is decoded in its place, since a copy would have to wait for each of its fields.
static void send_call(struct schedule *schedule, struct turn turn, struct buffer *records)
{
	struct source *source = &schedule->sources[turn.actor];
	buffer_extend(records, sizeof(struct cue));
	struct logged_call *call = log_reader_read(&source->reader, records);
	call->enter_ns = (uint64_t)turn.order + source->origin_ns;
	call->leave_ns = clock_time(schedule, source, call->leave_ns);
	struct cue *cue = (struct cue *)call - 1;
	relay_write_ahead(cue, (const char *)logged_call_end(call) - (const char *)cue);
	cue->actor = turn.actor;
	cue->is_last = !advance(schedule, turn.actor);
}

static void take_calls(void *context, const uint8_t *records, size_t size_bytes)
{
	const struct audience *audience = context;
	for (const void *next = records; next != records + size_bytes;) {
		const struct cue *cue = next;
		const struct logged_call *call = (const void *)(cue + 1);
		next = logged_call_end(call);
		relay_read_ahead(cue, (const char *)next - (const char *)cue);
		audience->consume(audience->context, cue->actor, call, cue->is_last);
	}
}

void schedule_play(struct job *job, const struct alignment *alignment, call_consumer *consume,
		   void *context)
{
	struct schedule schedule = {.alignment = alignment};
	add_sources(&schedule, job);
	struct audience audience = {consume, context};
	struct relay *relay = relay_new(take_calls, &audience);
	while (schedule.turns[FIRST_TURN].order != NEVER)
		send_call(&schedule, schedule.turns[FIRST_TURN], relay_next(relay));
	relay_finish(relay);

	for (size_t i = 0; i < job->log.threads.count; i++)
		log_reader_release(&schedule.sources[i].reader);
	free(schedule.sources);
	free(schedule.turns);
}
