/// What an EVENT_DETAIL says: a step of communication, a counter's value, or a step of a team of
/// threads. A detail belongs to the call that is innermost at that moment.
#pragma once

#include "profile/profile.h"
#include "wire/collective_kind.h"

/// The numbers are stored in files, so they never change.
enum detail_kind {
	/// `message`: a send starts. It is over when the call ends, unless it has a request.
	DETAIL_SEND,
	/// `message`: a receive with a request is posted. Peer and tag may be DETAIL_ANY.
	DETAIL_POST,
	/// `message`: a receive is over, and this is what came. Without a request, it was posted
	/// when the call began.
	DETAIL_RECEIVE,
	/// `collective`: it started when the call began. It is over when the call ends, unless it
	/// has a request.
	DETAIL_COLLECTIVE,
	/// `request`: a send or a collective is over.
	DETAIL_COMPLETE,
	/// `request`: a send or a receive was cancelled, and no message passed.
	DETAIL_CANCEL,
	/// `counter`. The values for the start or the end of a call directly precede that event.
	DETAIL_COUNTER,
	/// `team`: this thread starts a parallel region, and goes on alone after it.
	DETAIL_FORK,
	DETAIL_JOIN,
	/// `team`: this thread begins and ends its part of a parallel region.
	DETAIL_TEAM_BEGIN,
	DETAIL_TEAM_END,
	/// `team`: the call, which is about to end, is a barrier of that team.
	DETAIL_BARRIER,
	/// `message`: a blocking probe found this message, and left it to a later receive.
	DETAIL_PROBE,
	/// `team`: the call, which is about to end, is a task that was run while waiting at a
	/// barrier.
	DETAIL_TASK,
	DETAIL_KIND_COUNT,
};

/// Any source, any tag, or no root.
#define DETAIL_ANY UINT32_MAX
/// The root of a collective on an intercommunicator, in the root itself.
#define ROOT_SELF (UINT32_MAX - 1)

/// A request is any number but 0 that no other unfinished operation of the process has. Numbers
/// that count up take the least room. 0 stands for a blocking operation.
struct message_detail {
	struct communicator_id communicator;
	/// A rank in the communicator; for an intercommunicator, in its remote group.
	uint32_t peer;
	uint32_t tag;
	uint64_t bytes;
	uint64_t request;
};

struct collective_detail {
	struct communicator_id communicator;
	enum collective_kind kind;
	/// Like a message's peer, or DETAIL_ANY, or ROOT_SELF.
	uint32_t root;
	/// What this rank gave and got.
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint64_t request;
};

struct counter_detail {
	struct metric_id metric;
	/// The thread's running total.
	uint64_t value;
};

struct team_detail {
	/// Tells apart the runs of parallel regions within a process.
	uint64_t instance;
	/// The thread's number in the team, and the team's size. 0 where they are not known.
	uint32_t member;
	uint32_t size;
};

struct event_detail {
	enum detail_kind kind;
	union {
		struct message_detail message;
		struct collective_detail collective;
		uint64_t request;
		struct counter_detail counter;
		struct team_detail team;
	};
};

/// Which member of the union a detail uses.
enum detail_form {
	FORM_MESSAGE,
	FORM_COLLECTIVE,
	FORM_REQUEST,
	FORM_COUNTER,
	FORM_TEAM,
};

static inline enum detail_form detail_form(enum detail_kind kind)
{
	static const enum detail_form forms[DETAIL_KIND_COUNT] = {
		[DETAIL_SEND] = FORM_MESSAGE,	  [DETAIL_POST] = FORM_MESSAGE,
		[DETAIL_RECEIVE] = FORM_MESSAGE,  [DETAIL_COLLECTIVE] = FORM_COLLECTIVE,
		[DETAIL_COMPLETE] = FORM_REQUEST, [DETAIL_CANCEL] = FORM_REQUEST,
		[DETAIL_COUNTER] = FORM_COUNTER,  [DETAIL_FORK] = FORM_TEAM,
		[DETAIL_JOIN] = FORM_TEAM,	  [DETAIL_TEAM_BEGIN] = FORM_TEAM,
		[DETAIL_TEAM_END] = FORM_TEAM,	  [DETAIL_BARRIER] = FORM_TEAM,
		[DETAIL_PROBE] = FORM_MESSAGE,	  [DETAIL_TASK] = FORM_TEAM,
	};
	return forms[kind];
}

static inline bool detail_is_mpi(enum detail_kind kind)
{
	enum detail_form form = detail_form(kind);
	return form == FORM_MESSAGE || form == FORM_COLLECTIVE || form == FORM_REQUEST;
}

/// Tells apart the requests of different processes.
static inline uint64_t request_key(uint32_t process, uint64_t request)
{
	const uint64_t odd_mixer = 0xd6e8feb86659fd93;
	return request + process * odd_mixer;
}
