/// The MPI library that the process has loaded, and how the wrappers come to stand in for it.
///
/// Both MPI_X and PMPI_X of the library itself are redirected. Every binding, and any profiling
/// layer of the program's own, ends in one of the two, so each call is seen once.
#pragma once

#include <link.h>

#include "mpi_abi.h"

/// The functions that the wrappers call for themselves. None of them communicates.
struct mpi_queries {
	mpi_handle (*comm_f2c)(int);
	int (*comm_rank)(mpi_handle, int *);
	int (*comm_size)(mpi_handle, int *);
	int (*comm_remote_size)(mpi_handle, int *);
	int (*comm_test_inter)(mpi_handle, int *);
	int (*comm_group)(mpi_handle, mpi_handle *);
	int (*comm_remote_group)(mpi_handle, mpi_handle *);
	int (*group_translate_ranks)(mpi_handle, int, const int *, mpi_handle, int *);
	int (*group_free)(mpi_handle *);
	int (*type_size_x)(mpi_handle, int64_t *);
	int (*query_thread)(int *);
};

struct mpi_library {
	struct mpi_abi abi;
	struct mpi_queries query;
	/// Between MPI_Init and MPI_Finalize.
	bool is_started;
	/// More than one thread may call it.
	bool is_threaded;
};

#pragma GCC visibility push(hidden)
extern struct mpi_library mpi;
#pragma GCC visibility pop

/// Looks at a module that has just been loaded, and does nothing unless it is an MPI library.
void mpi_add_module(const struct link_map *module);

/// The upper half of a register that holds an int may be anything.
static inline mpi_handle mpi_handle_from(uintptr_t argument)
{
	return mpi.abi.handle_bytes == sizeof(uint32_t) ? (uint32_t)argument : argument;
}

static inline mpi_handle mpi_handle_at(const void *handles, size_t index)
{
	return mpi.abi.handle_bytes == sizeof(uint32_t) ? ((const uint32_t *)handles)[index]
							: ((const mpi_handle *)handles)[index];
}
