#include "mpi_life_cycle.h"

#include <errno.h>

#include "mpi_communicators.h"
#include "ring.h"

int mpi_wrap_init(struct mpi_call *call)
{
	int result = mpi_call_original(call);
	if (result != 0)
		return result;
	// A setting in the environment can raise the level, even for MPI_Init.
	int level = 0;
	mpi.query.query_thread(&level);
	mpi.is_threaded = level > mpi.abi.thread_funneled;
	struct mpi_communicator world = mpi_communicators_start();
	struct mpi_record record = {MPI_STEP_START,
				    .start = {world.rank, world.size, mpi.abi.family}};
	mpi_record_now(&record, sizeof(record.start));
	mpi.is_started = true;
	return result;
}

int mpi_wrap_finalize(struct mpi_call *call)
{
	mpi.is_started = false;
	return mpi_call_original(call);
}

int mpi_wrap_abort(struct mpi_call *call)
{
	struct mpi_record record = {MPI_STEP_ABORT, .number = (uint32_t)mpi_int(call, COUNT)};
	mpi_record_now(&record, sizeof(record.number));
	// The launcher is about to kill every rank and its collector, perhaps without warning.
	uint64_t start_ticks = session_ticks();
	struct timespec left = {.tv_nsec = SESSION_FILE_LAG_NS};
	while (KERNEL_CALL(SYS_nanosleep, &left, &left) == -EINTR)
		continue;
	ring_note_own_time(start_ticks);
	return mpi_call_original(call);
}
