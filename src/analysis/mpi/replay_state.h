/// What the parts of a replay share: its actors, its groups, and waiting.
#pragma once

#include "analysis/mpi/replay.h"
#include "profile/communicators.h"

struct actor {
	uint32_t rank;
	uint32_t place;

	// Of its latest call.
	uint64_t serial;
	uint32_t activity;
	uint32_t caller;
	uint64_t enter_ns;
	uint64_t leave_ns;
	/// Up to where its time is known to be waiting.
	uint64_t waited_until_ns;
	/// How many things that it cannot end without have not happened yet.
	uint32_t missing;
};

/// A communicator, ready for use.
struct group {
	bool is_ready;
	bool is_inter;
	/// The id that both sides of an intercommunicator go by.
	uint32_t id;
	rank_list members;
	rank_list remote_members;
};

struct replay {
	struct job *job;
	const struct profile *profile;
	const struct replay_listener *listener;
	struct replay_counts counts;
	/// The start of the call that is being replayed, and its actor.
	uint64_t now_ns;
	uint32_t acting;
	struct actor *actors;
	/// By place: how many of the rank's actors have calls left.
	uint32_t *live_actors;
	/// By communicator. One more, of all ranks that call MPI, is that of MPI_Finalize.
	struct group *groups;
	uint32_t *group_ids;
};

void replay_prepare_group(struct replay *replay, uint32_t communicator);

static inline const struct group *replay_group(struct replay *replay, uint32_t communicator)
{
	if (!LIKELY(replay->groups[communicator].is_ready))
		replay_prepare_group(replay, communicator);
	return &replay->groups[communicator];
}

/// The rank in the job of a peer or a root, or NO_INDEX.
static inline uint32_t group_peer(const struct group *group, uint32_t peer)
{
	const rank_list *peers = group->is_inter ? &group->remote_members : &group->members;
	return peer < peers->count ? peers->items[peer] : NO_INDEX;
}

/// False once the rank at that place, which may be NO_INDEX, will make no more calls.
static inline bool replay_is_live(const struct replay *replay, uint32_t place)
{
	return place != NO_INDEX && replay->live_actors[place] > 0;
}

/// Something that a call waits for. A zeroed one is nothing.
struct need {
	uint64_t serial;
	uint32_t actor;
	/// MPI guarantees that the call cannot end before. Otherwise it only may have to wait.
	bool is_binding;
};

/// A need of the call that is being replayed.
static inline struct need replay_need(struct replay *replay, bool is_binding)
{
	struct actor *actor = &replay->actors[replay->acting];
	actor->missing += is_binding;
	return (struct need){actor->serial, replay->acting, is_binding};
}

/// The call that is being replayed meets the need. Returns how long a wait that ends.
uint64_t replay_meet(struct replay *replay, struct need need, enum wait_kind kind);
