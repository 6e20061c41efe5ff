/// The collective operations of MPI, as its wrappers and the profile tell them apart.
#pragma once

/// The numbers are stored in files, so they never change.
enum collective_kind {
	COLLECTIVE_BARRIER,
	COLLECTIVE_BCAST,
	COLLECTIVE_GATHER,
	COLLECTIVE_GATHERV,
	COLLECTIVE_SCATTER,
	COLLECTIVE_SCATTERV,
	COLLECTIVE_ALLGATHER,
	COLLECTIVE_ALLGATHERV,
	COLLECTIVE_ALLTOALL,
	COLLECTIVE_ALLTOALLV,
	COLLECTIVE_ALLTOALLW,
	COLLECTIVE_ALLREDUCE,
	COLLECTIVE_REDUCE,
	COLLECTIVE_REDUCE_SCATTER,
	COLLECTIVE_REDUCE_SCATTER_BLOCK,
	COLLECTIVE_SCAN,
	COLLECTIVE_EXSCAN,
	/// Making a communicator from this one, as MPI_Comm_split does.
	COLLECTIVE_CREATE,
	/// Any other that all members call, such as those among neighbours.
	COLLECTIVE_OTHER,
	COLLECTIVE_KIND_COUNT,
};
