/// How the call log is laid out on its reels: a tag byte for each item, and then varints.
#pragma once

#include "base/buffer.h"

enum log_item {
	/// The step from the end of the last call; the activity; the caller's activity.
	ITEM_CALL,
	/// An activity, and its time between the last call and this one. These precede all details.
	ITEM_SPAN,
	/// The call's duration. It is the call's last item.
	ITEM_RETURN,
	/// Communicator, peer, tag, bytes, request.
	ITEM_SEND,
	ITEM_POST,
	ITEM_RECEIVE,
	ITEM_PROBE,
	/// A post for any source or tag. First comes a `struct found_source`, to be filled in once
	/// the message has come; then communicator and request.
	ITEM_WILD_POST,
	/// Communicator, kind, root, received bytes, request.
	ITEM_COLLECTIVE,
	/// Request.
	ITEM_COMPLETE,

	/// Set in the tag of an item that came to nothing.
	ITEM_IS_VOID = 0x80,
};

struct found_source {
	uint32_t peer;
	uint32_t tag;
};

enum {
	MAX_ITEM_BYTES = 1 + 5 * VARINT_MAX_BYTES
};
