/// What the process that decodes an OTF2 archive tells the reader. The OTF2 library trusts its
/// files, and aborts or reads stale memory on damaged ones, so it runs in a process of its own.
///
/// A record is its size in four bytes, and then its kind, a count and that many numbers, all as
/// varints, and a terminated text. The reader trusts none of it.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/// With their numbers. Ids are the archive's.
enum stream_kind {
	/// Ticks a second.
	STREAM_CLOCK,
	/// Id. The text is the string.
	STREAM_STRING,
	/// The text is the tool that wrote the archive.
	STREAM_CREATOR,
	/// Id, name.
	STREAM_NODE,
	/// Id, name, node.
	STREAM_PROCESS,
	/// Id, name, process.
	STREAM_LOCATION,
	/// Id, name, canonical name, description, file, line, whether it is of MPI.
	STREAM_REGION,
	/// Id, an `enum group_kind`, an `enum group_use`, and the members.
	STREAM_GROUP,
	/// Id, name, group, and for an intercommunicator the other group.
	STREAM_COMMUNICATOR,
	/// Id, name, whether it counts nanoseconds. Only for a running total in whole numbers.
	STREAM_COUNTER,
	/// Id, and the ids of its members.
	STREAM_COUNTER_SET,
	/// The earliest time of any event. It ends the definitions.
	STREAM_ORIGIN,

	/// Location.
	STREAM_BEGIN_LOCATION,
	/// How many of its events are of other kinds than those below. Any text says what cut it.
	STREAM_END_LOCATION,
	/// The archive has ended. Any text says why that is early.
	STREAM_END,

	// Each of these begins with its time. A request is 0 for none, and otherwise its id plus 1.

	/// Region.
	STREAM_ENTER,
	STREAM_LEAVE,
	/// Communicator, peer, tag, bytes, request.
	STREAM_SEND,
	STREAM_RECEIVE,
	/// Communicator, root, an `enum collective_kind`, bytes sent, bytes received, request.
	STREAM_COLLECTIVE,
	/// Request: a receive or a collective has begun, and only its end will say what it is.
	STREAM_REQUEST,
	/// Request.
	STREAM_SEND_COMPLETE,
	STREAM_CANCEL,
	/// Counter set, and a value for each member.
	STREAM_READING,
};

enum group_kind {
	GROUP_OF_LOCATIONS,
	GROUP_OF_RANKS,
	/// Whatever its members, events name peers by their ranks in the job.
	GROUP_OF_ALL_RANKS,
	GROUP_OF_SELF,
};

enum group_use {
	/// It lists the location of each rank.
	GROUP_DEFINES_RANKS,
	GROUP_FOR_THREADS,
	GROUP_FOR_OTHER,
};

enum {
	/// A record with fewer numbers reads as if the rest were UINT64_MAX.
	MIN_STREAM_NUMBERS = 8
};

struct stream_record {
	enum stream_kind kind;
	VEC(uint64_t) numbers;
	const char *text;
};
