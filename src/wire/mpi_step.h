/// What the MPI wrappers attach to their regions, as payloads of the kind PAYLOAD_MPI.
#pragma once

#include <stdint.h>

#include "wire/collective_kind.h"

/// Each names the member of `struct mpi_record` that it fills.
enum mpi_step {
	/// `start`: MPI is initialised.
	MPI_STEP_START,
	/// `number`: the code that MPI_Abort is about to be given.
	MPI_STEP_ABORT,
	/// `number`: an mpi_gap, at its first occurrence.
	MPI_STEP_GAP,
	/// `members`: more of a group of the communicator that this thread defines next.
	MPI_STEP_MEMBERS,
	MPI_STEP_REMOTE_MEMBERS,
	/// `definition`.
	MPI_STEP_DEFINE,
	/// `message`, with the meanings that a profile's details have.
	MPI_STEP_SEND,
	MPI_STEP_POST,
	MPI_STEP_RECEIVE,
	MPI_STEP_PROBE,
	/// `collective`.
	MPI_STEP_COLLECTIVE,
	/// `number`: a request.
	MPI_STEP_COMPLETE,
	MPI_STEP_CANCEL,
	MPI_STEP_COUNT,
};

enum mpi_family {
	MPI_FAMILY_OPEN_MPI,
	MPI_FAMILY_MPICH,
	MPI_FAMILY_COUNT,
};

/// What the wrappers do not cover.
enum mpi_gap {
	MPI_GAP_NONE,
	/// Calls of these kinds are timed, and no more.
	MPI_GAP_ONE_SIDED,
	MPI_GAP_FILES,
	MPI_GAP_NEIGHBOURS,
	MPI_GAP_VERSION_4,
	MPI_GAP_OTHER_JOBS,
	/// A library is left alone.
	MPI_GAP_UNKNOWN_LIBRARY,
	MPI_GAP_SECOND_LIBRARY,
	MPI_GAP_READ_ONLY_LIBRARY,
	/// There was no memory to follow a request or a communicator.
	MPI_GAP_NO_MEMORY,
	MPI_GAP_COUNT,
};

/// Any source, any tag, or no root.
#define MPI_WIRE_ANY UINT32_MAX
/// The root of a collective on an intercommunicator, in the root itself.
#define MPI_WIRE_ROOT (UINT32_MAX - 1)

/// The keys of the predefined communicators. Any other is a hash, equal in all of its members.
enum {
	MPI_KEY_WORLD = 1,
	MPI_KEY_SELF
};

/// Peers and roots are ranks in the communicator. A blocking operation has the request 0.
struct mpi_message {
	uint64_t communicator;
	uint32_t peer;
	uint32_t tag;
	uint64_t bytes;
	uint64_t request;
};

struct mpi_collective {
	uint64_t communicator;
	/// A collective_kind.
	uint32_t kind;
	uint32_t root;
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint64_t request;
};

/// Ranks in MPI_COMM_WORLD, evenly spaced.
struct mpi_members {
	uint32_t first;
	int32_t stride;
	uint64_t count;
};

/// A payload's values are the bytes of this, up to the end of the member that its step fills.
struct mpi_record {
	uint64_t step;
	union {
		uint64_t number;
		struct {
			uint32_t rank;
			uint32_t rank_count;
			uint64_t family;
		} start;
		struct mpi_members members;
		struct {
			uint64_t key;
			/// If not 0, the groups are those of this communicator.
			uint64_t original_key;
		} definition;
		struct mpi_message message;
		struct mpi_collective collective;
	};
};
