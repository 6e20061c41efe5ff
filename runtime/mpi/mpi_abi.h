/// The binary interfaces of the two families of MPI. Each has been stable for a decade, so hotseat
/// needs no MPI to be built, and serves whichever a cluster's modules provide. The tests compare
/// these values with each mpi.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/mpi_step.h"

/// A pointer in Open MPI, and an int in MPICH.
typedef uintptr_t mpi_handle;

struct open_mpi_status {
	int source;
	int tag;
	int error;
	int cancelled;
	uint64_t bytes;
};

struct mpich_status {
	uint32_t low_bytes;
	/// Above one bit that says whether the request was cancelled.
	uint32_t high_bytes;
	int source;
	int tag;
	int error;
};

/// Room for either.
union mpi_status {
	struct open_mpi_status open_mpi;
	struct mpich_status mpich;
};

struct mpi_abi {
	enum mpi_family family;
	uint32_t handle_bytes;
	uint32_t status_bytes;
	/// As Fortran has them. In MPICH they are also the handles.
	int comm_world;
	int comm_self;
	int comm_null;
	int any_source;
	int any_tag;
	int proc_null;
	int root;
	int undefined;
	int thread_funneled;
	/// An error code has its class in these bits.
	int error_class_mask;
	int truncated_class;
	uintptr_t in_place;
	/// For one status and for many.
	uintptr_t status_ignore;
};

static inline struct mpi_abi open_mpi_abi(void)
{
	return (struct mpi_abi){
		.family = MPI_FAMILY_OPEN_MPI,
		.handle_bytes = sizeof(void *),
		.status_bytes = sizeof(struct open_mpi_status),
		.comm_world = 0,
		.comm_self = 1,
		.comm_null = 2,
		.any_source = -1,
		.any_tag = -1,
		.proc_null = -2,
		.root = -4,
		.undefined = -32766,
		.thread_funneled = 1,
		.error_class_mask = -1,
		.truncated_class = 15,
		.in_place = 1,
		.status_ignore = 0,
	};
}

static inline struct mpi_abi mpich_abi(void)
{
	return (struct mpi_abi){
		.family = MPI_FAMILY_MPICH,
		.handle_bytes = sizeof(int),
		.status_bytes = sizeof(struct mpich_status),
		.comm_world = 0x44000000,
		.comm_self = 0x44000001,
		.comm_null = 0x04000000,
		.any_source = -2,
		.any_tag = -1,
		.proc_null = -1,
		.root = -3,
		.undefined = -32766,
		.thread_funneled = 1,
		.error_class_mask = 0x7f,
		.truncated_class = 14,
		.in_place = UINTPTR_MAX,
		.status_ignore = 1,
	};
}

/// What a status says of a receive.
struct mpi_arrival {
	int source;
	int tag;
	uint64_t bytes;
	bool was_cancelled;
};

static inline struct mpi_arrival mpi_read_status(const struct mpi_abi *abi, const void *status)
{
	if (abi->family == MPI_FAMILY_OPEN_MPI) {
		const struct open_mpi_status *own = status;
		return (struct mpi_arrival){own->source, own->tag, own->bytes, own->cancelled};
	}
	const struct mpich_status *own = status;
	return (struct mpi_arrival){own->source, own->tag,
				    (uint64_t)(own->high_bytes >> 1) << 32 | own->low_bytes,
				    own->high_bytes & 1};
}
