#include "mpi_requests.h"

#include <stdatomic.h>

/// The operations of one handle form a ring, in which the oldest follows the newest.
struct queued_operation {
	struct queued_operation *next;
	struct mpi_operation operation;
};

_Static_assert(sizeof(struct queued_operation) <= MPI_BLOCK_BYTES, "a block holds an operation");

/// From handles to their newest operations.
static struct mpi_map queues;
static _Atomic uint64_t last_number;

uint64_t mpi_request_number(void)
{
	return atomic_fetch_add_explicit(&last_number, 1, memory_order_relaxed) + 1;
}

static struct queued_operation *newest_of(mpi_handle handle)
{
	return (struct queued_operation *)mpi_map_get(&queues, handle);
}

void mpi_request_add(mpi_handle handle, struct mpi_operation operation)
{
	mpi_lock();
	struct queued_operation *previous = newest_of(handle);
	struct queued_operation *added = mpi_block_new();
	if (added && mpi_map_put(&queues, handle, (uintptr_t)added)) {
		added->operation = operation;
		added->next = previous ? previous->next : added;
		if (previous)
			previous->next = added;
	}
	mpi_unlock();
}

static void remove_oldest(mpi_handle handle, struct queued_operation *newest)
{
	struct queued_operation *oldest = newest->next;
	newest->next = oldest->next;
	if (oldest == newest)
		mpi_map_remove(&queues, handle);
	mpi_block_free(oldest);
}

bool mpi_request_start(mpi_handle handle, struct mpi_operation *out)
{
	mpi_lock();
	struct queued_operation *newest = newest_of(handle);
	bool is_known = newest && newest->operation.is_persistent;
	if (is_known) {
		newest->operation.message.request = mpi_request_number();
		newest->operation.may_be_cancelled = false;
		*out = newest->operation;
	}
	mpi_unlock();
	return is_known;
}

static bool take(mpi_handle handle, bool keeps_persistent, struct mpi_operation *out)
{
	mpi_lock();
	struct queued_operation *newest = newest_of(handle);
	if (newest) {
		*out = newest->next->operation;
		newest->next->operation.message.request = 0;
		if (!out->is_persistent || !keeps_persistent)
			remove_oldest(handle, newest);
	}
	mpi_unlock();
	return newest && out->message.request != 0;
}

bool mpi_request_complete(mpi_handle handle, struct mpi_operation *out)
{
	return take(handle, true, out);
}

bool mpi_request_free(mpi_handle handle, struct mpi_operation *out)
{
	return take(handle, false, out);
}

void mpi_request_note_cancel(mpi_handle handle)
{
	mpi_lock();
	struct queued_operation *newest = newest_of(handle);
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
