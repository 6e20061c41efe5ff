/// Gives each communicator a key that its members agree on without exchanging anything.
///
/// The key is a hash of the parent's key, the members, and how many such communicators this process
/// has made before. MPI has all members make them in the same order, so they count alike.
#pragma once

#include "mpi_library.h"

struct mpi_communicator {
	/// 0 for one that reaches beyond the job, and whose traffic is not recorded.
	uint64_t key;
	int rank;
	int size;
	/// The size of the remote group of an intercommunicator, and otherwise `size`.
	int peer_count;
	bool is_inter;
};

/// Defines the predefined communicators, and returns MPI_COMM_WORLD.
struct mpi_communicator mpi_communicators_start(void);
/// For a handle that MPI has just accepted. Returns false if its traffic is not recorded.
bool mpi_communicator_find(mpi_handle handle, struct mpi_communicator *out);

/// `origin` is any number that is equal in all members, and tells apart calls that may overlap.
/// Does nothing for MPI_COMM_NULL.
void mpi_communicator_add(mpi_handle handle, uint64_t origin);
/// Asks MPI nothing about the copy, which after MPI_Comm_idup may not be used yet.
void mpi_communicator_add_copy(mpi_handle handle, struct mpi_communicator original);
void mpi_communicator_forget(mpi_handle handle);
