#include "analysis/mpi/replay_state.h"

void replay_prepare_group(struct replay *replay, uint32_t communicator)
{
	struct group *group = &replay->groups[communicator];
	const struct communicator *defined = &replay->profile->communicators.items[communicator];
	group->is_ready = true;
	group->is_inter = defined->remote_size > 0;
	group->id = replay->group_ids[communicator];
	group->members = rank_list_parse(defined->members);
	group->remote_members = rank_list_parse(defined->remote_members);
}

uint64_t replay_meet(struct replay *replay, struct need need, enum wait_kind kind)
{
	struct actor *waiter = &replay->actors[need.actor];
	if (need.serial == 0 || need.serial != waiter->serial)
		return 0;
	// A call that waits for several things waits for the last of them.
	waiter->missing -= need.is_binding;
	if (!replay->listener->wait || waiter->missing > 0 || replay->now_ns > waiter->leave_ns ||
	    replay->now_ns <= waiter->waited_until_ns)
		return 0;

	struct wait_state wait = {
		.kind = kind,
		.waiter = need.actor,
		.late = replay->acting,
		.activity = waiter->activity,
		.caller = waiter->caller,
		.duration_ns = replay->now_ns - waiter->waited_until_ns,
	};
	waiter->waited_until_ns = replay->now_ns;
	replay->listener->wait(replay->listener->context, &wait);
	return wait.duration_ns;
}
