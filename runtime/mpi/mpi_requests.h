/// The operations behind the program's request handles, from their start to their completion.
#pragma once

#include "mpi_call.h"
#include "mpi_store.h"

struct mpi_operation {
	/// MPI_STEP_SEND, MPI_STEP_POST or MPI_STEP_COLLECTIVE.
	enum mpi_step step;
	/// Its request is 0 while a persistent operation is not under way.
	struct mpi_message message;
	bool is_persistent;
	/// Only then does a send's status say whether it was cancelled.
	bool may_be_cancelled;
};

/// Requests are numbered from 1, in the order in which the process starts them.
uint64_t mpi_request_number(void);

#pragma GCC visibility push(hidden)
/// Counts the calls of mpi_request_add().
extern _Atomic uint64_t mpi_request_epoch;
#pragma GCC visibility pop

/// A handle may have several operations. MPI gives one to all sends that were over at once, and may
/// give one to another thread while the call that has released it is still under way.
void mpi_request_add(mpi_handle handle, struct mpi_operation operation);
/// Numbers a persistent operation. Returns false for an unknown handle, as the next two do.
bool mpi_request_start(mpi_handle handle, struct mpi_operation *out);
/// Gives the operation that was under way, and forgets it unless it is persistent. That is the
/// newest one as of `epoch`, which is from before the call that has completed it.
bool mpi_request_complete(mpi_handle handle, uint64_t epoch, struct mpi_operation *out);
bool mpi_request_free(mpi_handle handle, struct mpi_operation *out);
void mpi_request_note_cancel(mpi_handle handle);

/// The key under which a message that a matched probe took is kept, apart from all requests.
static inline mpi_handle mpi_message_key(mpi_handle message)
{
	return ~message;
}

/// Records the end of an operation, given its status.
void mpi_operation_record_end(const struct mpi_operation *operation, const void *status);

enum {
	MPI_HANDLES_ON_STACK = 32
};

/// A copy of the request handles that a call is about to overwrite, with room for their statuses.
struct mpi_saved_handles {
	uint64_t epoch;
	mpi_handle *handles;
	union mpi_status *statuses;
	mpi_handle few_handles[MPI_HANDLES_ON_STACK];
	union mpi_status few_statuses[MPI_HANDLES_ON_STACK];
};

/// Returns false, with nothing to release, if there are no handles or there is no memory.
static inline bool mpi_handles_save(struct mpi_saved_handles *out, const void *handles, int count,
				    int status_count)
{
	if (!handles || count <= 0)
		return false;
	out->epoch = mpi_request_epoch;
	out->handles = out->few_handles;
	out->statuses = out->few_statuses;
	if (count > MPI_HANDLES_ON_STACK) {
		out->handles = mpi_scratch_take(count * sizeof(mpi_handle) +
						status_count * sizeof(union mpi_status));
		if (!out->handles)
			return false;
		out->statuses = (union mpi_status *)(out->handles + count);
	}
	for (int i = 0; i < count; i++)
		out->handles[i] = mpi_handle_at(handles, i);
	return true;
}

static inline void mpi_handles_release(struct mpi_saved_handles *saved)
{
	if (saved->handles != saved->few_handles)
		mpi_scratch_return(saved->handles);
}
