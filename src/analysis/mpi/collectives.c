#include "analysis/mpi/collectives.h"

#include "base/pool.h"

/// Who waits for whom in one kind of collective.
struct pattern {
	enum wait_kind wait;
	/// A member that waits and gets any data cannot end before those it waits for have begun.
	bool is_binding;
};

/// For the kinds in which nobody is known to wait.
#define NO_WAIT WAIT_KIND_COUNT

static const struct pattern patterns[COLLECTIVE_KIND_COUNT] = {
	[COLLECTIVE_BARRIER] = {WAIT_BARRIER, true},
	[COLLECTIVE_BCAST] = {WAIT_LATE_BROADCAST, true},
	[COLLECTIVE_GATHER] = {WAIT_EARLY_REDUCE, true},
	[COLLECTIVE_GATHERV] = {WAIT_EARLY_REDUCE, false},
	[COLLECTIVE_SCATTER] = {WAIT_LATE_BROADCAST, true},
	[COLLECTIVE_SCATTERV] = {WAIT_LATE_BROADCAST, true},
	[COLLECTIVE_ALLGATHER] = {WAIT_N_TO_N, true},
	[COLLECTIVE_ALLGATHERV] = {WAIT_N_TO_N, false},
	[COLLECTIVE_ALLTOALL] = {WAIT_N_TO_N, true},
	[COLLECTIVE_ALLTOALLV] = {WAIT_N_TO_N, false},
	[COLLECTIVE_ALLTOALLW] = {WAIT_N_TO_N, false},
	[COLLECTIVE_ALLREDUCE] = {WAIT_N_TO_N, true},
	[COLLECTIVE_REDUCE] = {WAIT_EARLY_REDUCE, true},
	[COLLECTIVE_REDUCE_SCATTER] = {WAIT_N_TO_N, true},
	[COLLECTIVE_REDUCE_SCATTER_BLOCK] = {WAIT_N_TO_N, true},
	[COLLECTIVE_SCAN] = {WAIT_N_TO_N, false},
	[COLLECTIVE_EXSCAN] = {WAIT_N_TO_N, false},
	[COLLECTIVE_CREATE] = {WAIT_N_TO_N, false},
	[COLLECTIVE_OTHER] = {NO_WAIT, false},
};

/// One collective, until its last member has begun it.
struct instance {
	enum collective_kind kind;
	enum wait_kind wait;
	uint32_t expected;
	bool is_incomplete;
	/// What its members wait for has happened.
	bool is_open;
	VEC(struct need) needs;
	/// Of the members that send, in a broadcast or a reduction. Large data leave only once the
	/// receivers are there.
	VEC(struct need) senders_needs;
	bool has_receivers;
	VEC(struct alignment_member) members;
};

/// The collectives of one group.
struct series {
	bool is_ready;
	uint32_t size;
	uint32_t live_members;
	uint32_t begun;
};

struct membership {
	uint32_t group;
	/// The number of its next collective there.
	uint32_t next;
};

/// What a member's call, or the later call that completes it, waits for.
struct share {
	uint64_t instance_key;
	bool waits;
	bool only_sends;
	bool is_binding;
};

typedef VEC(uint32_t) index_list;

struct collectives {
	struct replay *replay;
	/// By group.
	struct series *series;
	VEC(struct membership) memberships;
	struct index_map membership_by_group_and_place;
	/// By place.
	index_list *memberships_of_ranks;
	POOL(struct instance) instances;
	struct index_map instance_by_key;
	POOL(struct share) shares;
	struct index_map share_by_request;
	index_list meeting;
};

struct collectives *collectives_new(struct replay *replay)
{
	struct collectives *collectives = memory_new(1, sizeof(*collectives));
	collectives->replay = replay;
	collectives->series =
		memory_new(replay->profile->communicators.count + 1, sizeof(struct series));
	collectives->memberships_of_ranks =
		memory_new(replay->job->ranks.count, sizeof(index_list));
	return collectives;
}

static void add_members(struct collectives *collectives, uint32_t group, const rank_list *ranks)
{
	collectives->series[group].size += ranks->count;
	VEC_FOREACH(rank, ranks) {
		uint32_t place = job_place(collectives->replay->job, *rank);
		uint64_t key = index_pair(group, place);
		if (!replay_is_live(collectives->replay, place) ||
		    index_map_get(&collectives->membership_by_group_and_place, key) != NO_INDEX)
			continue;
		uint32_t index = collectives->memberships.count;
		VEC_PUSH(&collectives->memberships, (struct membership){.group = group});
		index_map_put(&collectives->membership_by_group_and_place, key, index);
		VEC_PUSH(&collectives->memberships_of_ranks[place], index);
		collectives->series[group].live_members++;
	}
}

/// Returns NULL if the acting rank is no member.
static struct membership *find_membership(struct collectives *collectives,
					  const struct group *group)
{
	if (!collectives->series[group->id].is_ready) {
		collectives->series[group->id].is_ready = true;
		add_members(collectives, group->id, &group->members);
		add_members(collectives, group->id, &group->remote_members);
	}
	const struct replay *replay = collectives->replay;
	uint32_t index = index_map_get(&collectives->membership_by_group_and_place,
				       index_pair(group->id, replay->actors[replay->acting].place));
	return index == NO_INDEX ? NULL : &collectives->memberships.items[index];
}

/// NULL once all its members have begun it.
static struct instance *find_instance(struct collectives *collectives, uint64_t key)
{
	uint32_t index = index_map_get(&collectives->instance_by_key, key);
	return index == NO_INDEX ? NULL : POOL_AT(&collectives->instances, index);
}

static struct instance *begin_instance(struct collectives *collectives, uint32_t group,
				       enum collective_kind kind, enum wait_kind wait)
{
	struct series *series = &collectives->series[group];
	uint32_t index = POOL_TAKE(&collectives->instances);
	index_map_put(&collectives->instance_by_key, index_pair(group, series->begun++), index);
	struct instance *instance = POOL_AT(&collectives->instances, index);
	instance->kind = kind;
	instance->wait = wait;
	instance->expected = series->live_members;
	instance->is_incomplete = series->live_members < series->size;
	instance->is_open = false;
	instance->has_receivers = false;
	instance->needs.count = 0;
	instance->senders_needs.count = 0;
	instance->members.count = 0;
	return instance;
}

static void end_instance(struct collectives *collectives, uint64_t key)
{
	struct replay *replay = collectives->replay;
	uint32_t index = index_map_take(&collectives->instance_by_key, key);
	const struct instance *instance = POOL_AT(&collectives->instances, index);
	POOL_GIVE_BACK(&collectives->instances, index);
	if (instance->wait == WAIT_FINALIZE)
		return;
	replay->counts.collectives++;
	replay->counts.incomplete_collectives += instance->is_incomplete;
	if (replay->listener->collective && instance->members.count > 1)
		replay->listener->collective(replay->listener->context, instance->members.items,
					     instance->members.count);
}

/// The acting rank is the one that the others have waited for.
static void open_instance(struct collectives *collectives, uint32_t group,
			  struct instance *instance)
{
	struct replay *replay = collectives->replay;
	instance->is_open = true;
	collectives->meeting.count = 0;
	VEC_FOREACH(need, &instance->needs)
		if (replay_meet(replay, *need, instance->wait) > 0)
			VEC_PUSH(&collectives->meeting, need->actor);
	if (collectives->meeting.count == 0 || !replay->listener->meeting)
		return;
	VEC_PUSH(&collectives->meeting, replay->acting);
	replay->listener->meeting(replay->listener->context, group, collectives->meeting.items,
				  collectives->meeting.count);
}

static void wait_for(struct collectives *collectives, struct instance *instance, struct share share)
{
	if (share.waits && instance && !instance->is_open)
		VEC_PUSH(&instance->needs, replay_need(collectives->replay, share.is_binding));
	else if (share.only_sends && instance && !instance->has_receivers)
		VEC_PUSH(&instance->senders_needs, replay_need(collectives->replay, false));
}

/// The acting rank is the last one that receives.
static void release_senders(struct collectives *collectives, struct instance *instance)
{
	instance->has_receivers = true;
	VEC_FOREACH(need, &instance->senders_needs)
		replay_meet(collectives->replay, *need, WAIT_LATE_RECEIVER);
}

static void remember_share(struct collectives *collectives, uint64_t request, struct share share)
{
	const struct replay *replay = collectives->replay;
	uint32_t index = POOL_TAKE(&collectives->shares);
	*POOL_AT(&collectives->shares, index) = share;
	index_map_put(&collectives->share_by_request,
		      request_key(replay->actors[replay->acting].rank, request), index);
}

static void take_part(struct collectives *collectives, const struct group *group,
		      const struct collective_detail *detail, struct pattern pattern)
{
	struct replay *replay = collectives->replay;
	const struct actor *actor = &replay->actors[replay->acting];
	struct membership *membership = find_membership(collectives, group);
	if (!membership) {
		replay->counts.incomplete_collectives++;
		return;
	}
	uint64_t key = index_pair(group->id, membership->next++);
	struct instance *instance = find_instance(collectives, key);
	if (!instance)
		instance = begin_instance(collectives, group->id, detail->kind, pattern.wait);
	bool fits = instance->kind == detail->kind;
	instance->is_incomplete |= !fits;

	bool is_root = group_peer(group, detail->root) == actor->rank;
	bool is_broadcast = pattern.wait == WAIT_LATE_BROADCAST;
	bool is_reduction = pattern.wait == WAIT_EARLY_REDUCE;
	bool only_sends = is_broadcast ? is_root : is_reduction && !is_root;
	struct share share = {
		.instance_key = key,
		.waits = fits && pattern.wait != NO_WAIT && !only_sends,
		.only_sends = fits && only_sends,
		.is_binding = pattern.is_binding &&
			      (detail->received_bytes > 0 || detail->kind == COLLECTIVE_BARRIER),
	};
	if (detail->request)
		remember_share(collectives, detail->request, share);
	else
		wait_for(collectives, instance, share);
	if (replay->listener->collective && fits)
		VEC_PUSH(&instance->members,
			 (struct alignment_member){actor->rank, actor->enter_ns, actor->leave_ns,
						   .gives = !is_broadcast || is_root,
						   .needs = share.waits && share.is_binding &&
							    !detail->request});

	instance->expected--;
	if (fits && !instance->is_open && (is_broadcast ? is_root : instance->expected == 0))
		open_instance(collectives, group->id, instance);
	if (fits && !only_sends && (is_broadcast ? instance->expected == 0 : is_reduction))
		release_senders(collectives, instance);
	if (instance->expected == 0)
		end_instance(collectives, key);
}

void collectives_start(struct collectives *collectives, const struct collective_detail *detail)
{
	const struct group *group = replay_group(collectives->replay, detail->communicator.index);
	struct pattern pattern = patterns[detail->kind];
	// Between two groups a member depends on the other one only, or on a root that some of its
	// own group are not told of.
	if (group->is_inter) {
		pattern.is_binding = false;
		if (pattern.wait == WAIT_LATE_BROADCAST || pattern.wait == WAIT_EARLY_REDUCE)
			pattern.wait = NO_WAIT;
	}
	take_part(collectives, group, detail, pattern);
}

void collectives_complete(struct collectives *collectives, uint64_t request)
{
	const struct replay *replay = collectives->replay;
	uint32_t index = index_map_take(&collectives->share_by_request,
					request_key(replay->actors[replay->acting].rank, request));
	if (index == NO_INDEX)
		return;
	struct share share = *POOL_AT(&collectives->shares, index);
	POOL_GIVE_BACK(&collectives->shares, index);
	wait_for(collectives, find_instance(collectives, share.instance_key), share);
}

void collectives_finalize(struct collectives *collectives)
{
	struct replay *replay = collectives->replay;
	const struct collective_detail detail = {.kind = COLLECTIVE_BARRIER, .root = DETAIL_ANY};
	take_part(collectives, replay_group(replay, replay->profile->communicators.count), &detail,
		  (struct pattern){WAIT_FINALIZE, false});
}

void collectives_end_rank(struct collectives *collectives, uint32_t place)
{
	VEC_FOREACH(index, &collectives->memberships_of_ranks[place]) {
		struct membership membership = collectives->memberships.items[*index];
		struct series *series = &collectives->series[membership.group];
		series->live_members--;
		for (uint32_t number = membership.next; number != series->begun; number++) {
			uint64_t key = index_pair(membership.group, number);
			struct instance *instance = find_instance(collectives, key);
			instance->is_incomplete = true;
			if (--instance->expected == 0)
				end_instance(collectives, key);
		}
	}
}

void collectives_free(struct collectives *collectives)
{
	for (size_t i = 0; i < collectives->replay->job->ranks.count; i++)
		vec_release(&collectives->memberships_of_ranks[i]);
	VEC_FOREACH(instance, &collectives->instances.all) {
		vec_release(&instance->needs);
		vec_release(&instance->senders_needs);
		vec_release(&instance->members);
	}
	free(collectives->series);
	free(collectives->memberships_of_ranks);
	vec_release(&collectives->memberships);
	index_map_release(&collectives->membership_by_group_and_place);
	POOL_RELEASE(&collectives->instances);
	index_map_release(&collectives->instance_by_key);
	POOL_RELEASE(&collectives->shares);
	index_map_release(&collectives->share_by_request);
	vec_release(&collectives->meeting);
	free(collectives);
}
