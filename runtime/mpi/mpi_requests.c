#include "mpi_requests.h"

#include <stdatomic.h>

struct held_operation {
	/// Of the same handle.
	struct held_operation *older;
	uint64_t epoch;
	struct mpi_operation operation;
};

_Static_assert(sizeof(struct held_operation) <= MPI_BLOCK_BYTES, "a block holds an operation");

_Atomic uint64_t mpi_request_epoch;
/// From handles to their newest operations.
static struct mpi_map operations;
static _Atomic uint64_t last_number;

uint64_t mpi_request_number(void)
{
	return atomic_fetch_add_explicit(&last_number, 1, memory_order_relaxed) + 1;
}

static struct held_operation *newest_of(mpi_handle handle)
{
	return (struct held_operation *)mpi_map_get(&operations, handle);
}

void mpi_request_add(mpi_handle handle, struct mpi_operation operation)
{
	mpi_lock();
	struct held_operation *added = mpi_block_new();
	if (added) {
		*added = (struct held_operation){newest_of(handle), mpi_request_epoch + 1,
						 operation};
		atomic_store_explicit(&mpi_request_epoch, added->epoch, memory_order_release);
		if (!mpi_map_put(&operations, handle, (uintptr_t)added))
			mpi_block_free(added);
	}
	mpi_unlock();
}

bool mpi_request_start(mpi_handle handle, struct mpi_operation *out)
{
	mpi_lock();
	struct held_operation *newest = newest_of(handle);
	bool is_known = newest && newest->operation.is_persistent;
	if (is_known) {
		newest->operation.message.request = mpi_request_number();
		newest->operation.may_be_cancelled = false;
		*out = newest->operation;
	}
	mpi_unlock();
	return is_known;
}

/// `newer` is the operation that leads to it, or NULL.
static void forget(mpi_handle handle, struct held_operation *held, struct held_operation *newer)
{
	if (newer)
		newer->older = held->older;
	else if (held->older)
		mpi_map_put(&operations, handle, (uintptr_t)held->older);
	else
		mpi_map_remove(&operations, handle);
	mpi_block_free(held);
}

static bool take(mpi_handle handle, uint64_t epoch, bool keeps_persistent,
		 struct mpi_operation *out)
{
	mpi_lock();
	struct held_operation *newer = NULL;
	struct held_operation *held = newest_of(handle);
	for (; held && held->epoch > epoch; held = held->older)
		newer = held;
	bool was_active = held && held->operation.message.request != 0;
	if (held) {
		*out = held->operation;
		held->operation.message.request = 0;
		if (!out->is_persistent || !keeps_persistent)
			forget(handle, held, newer);
	}
	mpi_unlock();
	return was_active;
}

bool mpi_request_complete(mpi_handle handle, uint64_t epoch, struct mpi_operation *out)
{
	return take(handle, epoch, true, out);
}

bool mpi_request_free(mpi_handle handle, struct mpi_operation *out)
{
	return take(handle, UINT64_MAX, false, out);
}

void mpi_request_note_cancel(mpi_handle handle)
{
	mpi_lock();
	struct held_operation *newest = newest_of(handle);
	if (newest)
		newest->operation.may_be_cancelled = true;
	mpi_unlock();
}

void mpi_operation_record_end(const struct mpi_operation *operation, const void *status)
{
	struct mpi_record record = {MPI_STEP_COMPLETE, .number = operation->message.request};
	struct mpi_arrival arrival = {0};
	if (operation->step == MPI_STEP_POST || operation->may_be_cancelled)
		arrival = mpi_read_status(&mpi.abi, status);
	if (operation->may_be_cancelled && arrival.was_cancelled) {
		record.step = MPI_STEP_CANCEL;
	} else if (operation->step == MPI_STEP_POST) {
		record = (struct mpi_record){MPI_STEP_RECEIVE, .message = operation->message};
		record.message.peer = arrival.source;
		record.message.tag = arrival.tag;
		record.message.bytes = arrival.bytes;
	}
	mpi_record_now(&record, record.step == MPI_STEP_RECEIVE ? sizeof(record.message)
								: sizeof(record.number));
}
