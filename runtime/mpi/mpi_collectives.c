#include "mpi_collectives.h"

#include "mpi_communicators.h"
#include "mpi_requests.h"

/// The sizes of a rank's send and receive buffers. With MPI_IN_PLACE they are what they would be
/// without. Only arguments that MPI reads on this rank may be looked at: the others can be
/// anything.
struct volume {
	uint64_t bytes[2];
};

static enum direction opposite(enum direction direction)
{
	return direction == SENDING ? RECEIVING : SENDING;
}

static bool is_in_place(const struct mpi_call *call, enum direction direction)
{
	enum role buffer = direction == SENDING ? SEND_BUFFER : RECEIVE_BUFFER;
	return (uintptr_t)mpi_pointer(call, buffer) == mpi.abi.in_place;
}

/// One rank's own share, which the arguments of the other direction describe if it is in place.
static uint64_t own_bytes(const struct mpi_call *call, enum direction direction,
			  const struct mpi_communicator *communicator)
{
	return mpi_call_bytes(call, is_in_place(call, direction) ? opposite(direction) : direction,
			      communicator->rank);
}

/// The root's data flows in `direction`: one share for all, or one for each peer.
static struct volume rooted_volume(const struct mpi_call *call, enum direction direction,
				   bool has_share_each, const struct mpi_communicator *communicator)
{
	int root = mpi_int(call, ROOT);
	bool is_root = root == (communicator->is_inter ? mpi.abi.root : communicator->rank);
	bool is_peer = communicator->is_inter ? root >= 0 : !is_root || mpi_has(call, SEND_BUFFER);
	struct volume volume = {0};
	if (is_root)
		volume.bytes[direction] = mpi_call_total_bytes(
			call, direction, has_share_each ? communicator->peer_count : 1);
	if (is_peer)
		volume.bytes[opposite(direction)] =
			own_bytes(call, opposite(direction), communicator);
	return volume;
}

static struct volume volume_of(const struct mpi_call *call, enum collective_kind kind,
			       const struct mpi_communicator *communicator)
{
	int peer_count = communicator->peer_count;
	switch (kind) {
	case COLLECTIVE_BCAST:
		return rooted_volume(call, SENDING, false, communicator);
	case COLLECTIVE_REDUCE:
		return rooted_volume(call, RECEIVING, false, communicator);
	case COLLECTIVE_SCATTER:
	case COLLECTIVE_SCATTERV:
		return rooted_volume(call, SENDING, true, communicator);
	case COLLECTIVE_GATHER:
	case COLLECTIVE_GATHERV:
		return rooted_volume(call, RECEIVING, true, communicator);
	case COLLECTIVE_ALLGATHER:
	case COLLECTIVE_ALLGATHERV:
		return (struct volume){{own_bytes(call, SENDING, communicator),
					mpi_call_total_bytes(call, RECEIVING, peer_count)}};
	case COLLECTIVE_ALLTOALL:
	case COLLECTIVE_ALLTOALLV:
	case COLLECTIVE_ALLTOALLW: {
		uint64_t received = mpi_call_total_bytes(call, RECEIVING, peer_count);
		return (struct volume){{is_in_place(call, SENDING)
						? received
						: mpi_call_total_bytes(call, SENDING, peer_count),
					received}};
	}
	case COLLECTIVE_REDUCE_SCATTER:
	case COLLECTIVE_REDUCE_SCATTER_BLOCK:
		return (struct volume){{mpi_call_total_bytes(call, SENDING, communicator->size),
					mpi_call_bytes(call, RECEIVING, communicator->rank)}};
	case COLLECTIVE_ALLREDUCE:
	case COLLECTIVE_SCAN:
	case COLLECTIVE_EXSCAN: {
		uint64_t bytes = mpi_call_bytes(call, SENDING, 0);
		bool gets_nothing = kind == COLLECTIVE_EXSCAN && communicator->rank == 0;
		return (struct volume){{bytes, gets_nothing ? 0 : bytes}};
	}
	default:
		return (struct volume){0};
	}
}

static uint32_t root_of(const struct mpi_call *call)
{
	if (!mpi_has(call, ROOT) || mpi_int(call, ROOT) == mpi.abi.proc_null)
		return MPI_WIRE_ANY;
	return mpi_int(call, ROOT) == mpi.abi.root ? MPI_WIRE_ROOT : (uint32_t)mpi_int(call, ROOT);
}

static void record_collective(const struct mpi_call *call, enum collective_kind kind,
			      const struct mpi_communicator *communicator)
{
	const void *request = mpi_pointer(call, REQUEST);
	struct volume volume = volume_of(call, kind, communicator);
	struct mpi_collective collective = {
		.communicator = communicator->key,
		.kind = kind,
		.root = root_of(call),
		.sent_bytes = volume.bytes[SENDING],
		.received_bytes = volume.bytes[RECEIVING],
		.request = request ? mpi_request_number() : 0,
	};
	mpi_record_at_start(&(struct mpi_record){MPI_STEP_COLLECTIVE, .collective = collective},
			    sizeof(collective));
	if (request)
		mpi_request_add(mpi_handle_at(request, 0),
				(struct mpi_operation){.step = MPI_STEP_COLLECTIVE,
						       .message.request = collective.request});
}

int mpi_wrap_collective(struct mpi_call *call)
{
	int result = mpi_call_original(call);
	struct mpi_communicator communicator;
	if (result == 0 && mpi_communicator_find(mpi_handle_of(call, COMM), &communicator))
		record_collective(call, call->function->row->variant, &communicator);
	return result;
}

int mpi_wrap_creation(struct mpi_call *call)
{
	int result = mpi_call_original(call);
	if (result != 0)
		return result;
	mpi_handle created = mpi_handle_at(mpi_pointer(call, COMM_RESULT), 0);
	struct mpi_communicator parent;
	if (!mpi_communicator_find(mpi_handle_of(call, COMM), &parent))
		return result;

	enum creation_variant variant = call->function->row->variant;
	if (variant != CREATES_AMONG_MEMBERS)
		record_collective(call, COLLECTIVE_CREATE, &parent);
	if (variant == CREATES_COPY)
		mpi_communicator_add_copy(created, parent);
	else if (variant == CREATES_AMONG_MEMBERS)
		mpi_communicator_add(created, mpi_hash(parent.key, mpi_int(call, SEND_TAG)));
	else
		mpi_communicator_add(created, variant == CREATES_BRIDGE ? 0 : parent.key);
	return result;
}

int mpi_wrap_comm_free(struct mpi_call *call)
{
	// First, since another thread may be given the handle as soon as it is free.
	if (mpi_pointer(call, COMM_RESULT) && mpi.is_started)
		mpi_communicator_forget(mpi_handle_at(mpi_pointer(call, COMM_RESULT), 0));
	return mpi_call_original(call);
}
