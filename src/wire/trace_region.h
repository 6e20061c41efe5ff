/// How code inside a traced process marks regions, and attaches numbers to them.
///
/// A region nests with traced calls, and is shown as a function. The functions here are the
/// runtime's. They take no lock, call no library, keep errno, may be called from any thread or
/// signal handler, and do nothing in a process that is not being traced.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// Decides how the collector names a region, and what it does with one that is out of order.
enum region_kind {
	/// A call that a wrapper library stands in for, such as MPI_Send.
	REGION_MPI,
	/// From hotseat.h. It may outlive the call in which it began.
	REGION_ANNOTATED,
	REGION_OMP_PARALLEL,
	REGION_OMP_BARRIER,
	/// The barrier at the end of a parallel region.
	REGION_OMP_CLOSING_BARRIER,
	/// A task that a thread runs while it waits at a barrier.
	REGION_OMP_TASK,
	REGION_KIND_COUNT,
};

/// Each kind has a decoder in src/trace/payloads.c.
enum payload_kind {
	/// See wire/mpi_step.h.
	PAYLOAD_MPI,
	/// See wire/openmp_step.h.
	PAYLOAD_OPENMP,
	/// See wire/counters.h.
	PAYLOAD_COUNTERS,
	PAYLOAD_KIND_COUNT,
};

enum {
	/// Never a region's id, so a zeroed variable can stand for one that is yet to be defined.
	NO_REGION = 0,
	/// In all the processes of a trace.
	MAX_REGIONS = 1 << 14,
	MAX_PAYLOAD_VALUES = 14,
};

#pragma GCC visibility push(hidden)

/// Equal kinds and names get one id, which holds in every thread and in forked children. It costs a
/// hash of the name, so keep the result. Returns NO_REGION if there is no trace or no room.
uint32_t hotseat_region_define(enum region_kind kind, const char *name);
/// Returns false if the region was only counted, or is NO_REGION. It must then not be closed.
bool hotseat_region_open(uint32_t region);
/// In the thread that opened it.
void hotseat_region_close(uint32_t region);
/// Hands up to MAX_PAYLOAD_VALUES numbers to the decoder of `kind`, with the present time. They
/// arrive whole or not at all, and in order with the thread's other events. Returns false if they
/// were dropped, and counted as lost.
bool hotseat_payload_attach(enum payload_kind kind, const uint64_t *values, uint32_t count);

#pragma GCC visibility pop
