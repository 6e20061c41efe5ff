#include "mpi_messages.h"

#include "mpi_communicators.h"
#include "mpi_requests.h"

/// Returns where the status will be, or NULL if the function has none.
static const void *insist_on_status(struct mpi_call *call)
{
	if (mpi_has(call, STATUS) && *mpi_argument(call, STATUS) == mpi.abi.status_ignore)
		*mpi_argument(call, STATUS) = (uintptr_t)&call->spare_status;
	return mpi_pointer(call, STATUS);
}

/// A message that was too long for its buffer has been received all the same.
static bool has_transferred(int result)
{
	return result == 0 || (result & mpi.abi.error_class_mask) == mpi.abi.truncated_class;
}

static bool has_peer(const struct mpi_call *call, enum role role)
{
	return mpi_has(call, role) && mpi_int(call, role) != mpi.abi.proc_null;
}

static void record_start(const struct mpi_operation *operation)
{
	mpi_record_at_start(&(struct mpi_record){operation->step, .message = operation->message},
			    sizeof(operation->message));
}

static void begin(const struct mpi_call *call, struct mpi_operation operation)
{
	const void *request = mpi_pointer(call, REQUEST);
	operation.is_persistent = call->function->row->variant == STARTS_LATER;
	if (request && !operation.is_persistent)
		operation.message.request = mpi_request_number();
	if (!operation.is_persistent)
		record_start(&operation);
	if (request)
		mpi_request_add(mpi_handle_at(request, 0), operation);
}

static struct mpi_operation describe_send(const struct mpi_call *call, uint64_t communicator)
{
	return (struct mpi_operation){
		.step = MPI_STEP_SEND,
		.message = {.communicator = communicator,
			    .peer = mpi_int(call, DESTINATION),
			    .tag = mpi_int(call, SEND_TAG),
			    .bytes = mpi_call_bytes(call, SENDING, 0)},
	};
}

static struct mpi_operation describe_receive(const struct mpi_call *call, uint64_t communicator)
{
	int source = mpi_int(call, SOURCE);
	int tag = mpi_int(call, RECEIVE_TAG);
	return (struct mpi_operation){
		.step = MPI_STEP_POST,
		.message = {.communicator = communicator,
			    .peer = source == mpi.abi.any_source ? MPI_WIRE_ANY : (uint32_t)source,
			    .tag = tag == mpi.abi.any_tag ? MPI_WIRE_ANY : (uint32_t)tag},
	};
}

int mpi_wrap_transfer(struct mpi_call *call)
{
	const void *status = insist_on_status(call);
	int result = mpi_call_original(call);
	struct mpi_communicator communicator;
	if (!has_transferred(result) ||
	    !mpi_communicator_find(mpi_handle_of(call, COMM), &communicator))
		return result;

	if (has_peer(call, DESTINATION))
		begin(call, describe_send(call, communicator.key));
	if (!has_peer(call, SOURCE))
		return result;
	struct mpi_operation receive = describe_receive(call, communicator.key);
	if (status)
		mpi_operation_record_end(&receive, status);
	else
		begin(call, receive);
	return result;
}

void mpi_record_probe(mpi_handle comm, const void *status, const void *message)
{
	struct mpi_arrival arrival = mpi_read_status(&mpi.abi, status);
	struct mpi_communicator communicator;
	if (arrival.source == mpi.abi.proc_null || !mpi_communicator_find(comm, &communicator))
		return;
	struct mpi_record record = {
		MPI_STEP_PROBE,
		.message = {communicator.key, arrival.source, arrival.tag, arrival.bytes, 0},
	};
	mpi_record_now(&record, sizeof(record.message));
	if (!message)
		return;

	// No other receive can have the message from here on, as if one had been posted for it.
	record.step = MPI_STEP_POST;
	record.message.request = mpi_request_number();
	mpi_record_now(&record, sizeof(record.message));
	mpi_request_add(mpi_message_key(mpi_handle_at(message, 0)),
			(struct mpi_operation){.step = MPI_STEP_POST, .message = record.message});
}

int mpi_wrap_probe(struct mpi_call *call)
{
	const void *status = insist_on_status(call);
	int result = mpi_call_original(call);
	if (result == 0)
		mpi_record_probe(mpi_handle_of(call, COMM), status, mpi_pointer(call, MESSAGE));
	return result;
}

/// The handle that an argument points to, before MPI has checked that it points anywhere.
static mpi_handle handle_behind(const struct mpi_call *call, enum role role)
{
	return mpi_pointer(call, role) ? mpi_handle_at(mpi_pointer(call, role), 0) : 0;
}

int mpi_wrap_matched_receive(struct mpi_call *call)
{
	const void *status = insist_on_status(call);
	mpi_handle key = mpi_message_key(handle_behind(call, MESSAGE));
	uint64_t epoch = mpi_request_epoch;
	int result = mpi_call_original(call);
	struct mpi_operation receive;
	if (!has_transferred(result) || !mpi_request_complete(key, epoch, &receive))
		return result;
	if (status)
		mpi_operation_record_end(&receive, status);
	else
		mpi_request_add(handle_behind(call, REQUEST), receive);
	return result;
}

int mpi_wrap_start(struct mpi_call *call)
{
	const void *requests = mpi_pointer(call, REQUEST);
	int count = mpi_has(call, COUNT) ? mpi_int(call, COUNT) : 1;
	// Open MPI may give a send a new handle, if its last message is still on its way.
	struct mpi_saved_handles before;
	if (!mpi_handles_save(&before, requests, count, 0))
		return mpi_call_original(call);
	int result = mpi_call_original(call);
	for (int i = 0; result == 0 && i < count; i++) {
		mpi_handle handle = mpi_handle_at(requests, i);
		struct mpi_operation operation;
		if (!mpi_request_start(before.handles[i], &operation))
			continue;
		record_start(&operation);
		if (handle != before.handles[i] && mpi_request_free(before.handles[i], &operation))
			mpi_request_add(handle, operation);
	}
	mpi_handles_release(&before);
	return result;
}

int mpi_wrap_cancel(struct mpi_call *call)
{
	mpi_request_note_cancel(handle_behind(call, REQUEST));
	return mpi_call_original(call);
}

int mpi_wrap_request_free(struct mpi_call *call)
{
	// Nothing more will be heard of it. A send goes on; whether a receive does is unknown.
	struct mpi_operation operation;
	bool was_active = mpi_request_free(handle_behind(call, REQUEST), &operation);
	if (was_active && (operation.step != MPI_STEP_POST || operation.may_be_cancelled)) {
		struct mpi_record record = {
			operation.step == MPI_STEP_POST ? MPI_STEP_CANCEL : MPI_STEP_COMPLETE,
			.number = operation.message.request,
		};
		mpi_record_now(&record, sizeof(record.number));
	}
	return mpi_call_original(call);
}
