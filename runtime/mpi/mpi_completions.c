#include "mpi_completions.h"

#include "mpi_messages.h"
#include "mpi_polling.h"
#include "mpi_requests.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/// The arguments of any function that waits for requests or tests them.
struct completion {
	enum completion_variant variant;
	int count;
	void *requests;
	/// NULL where the function has none.
	int *flag;
	int *indices;
	int *out_count;
	void *statuses;
};

/// Saves the handles, and supplies statuses if the program wants none.
ALWAYS_INLINE bool prepare(struct completion *call, struct mpi_saved_handles *saved)
{
	bool needs_statuses = (uintptr_t)call->statuses == mpi.abi.status_ignore;
	if (!mpi_handles_save(saved, call->requests, call->count, needs_statuses ? call->count : 0))
		return false;
	if (needs_statuses)
		call->statuses = saved->statuses;
	return true;
}

/// How many statuses the call may have filled.
ALWAYS_INLINE int count_results(const struct completion *call, int result)
{
	if (result == 0 && call->flag && !*call->flag)
		return 0;
	if (call->variant == COMPLETES_ALL)
		return call->count;
	if (!call->indices)
		return 0;
	if (call->variant == COMPLETES_ANY)
		return *call->indices >= 0;
	return call->out_count && *call->out_count <= call->count ? *call->out_count : 0;
}

/// Records the operations that have ended. For a poll, the first of them opens the region.
static void record_ends(const struct completion *call, const struct mpi_saved_handles *saved,
			int result, struct mpi_poll *poll)
{
	for (int i = 0, count = count_results(call, result); i < count; i++) {
		int index = call->variant == COMPLETES_ALL ? i : call->indices[i];
		// After an error, only a handle that has been reset is sure to be over.
		if (index < 0 || index >= call->count ||
		    (result != 0 && mpi_handle_at(call->requests, index) == saved->handles[index]))
			continue;
		struct mpi_operation operation;
		if (!mpi_request_complete(saved->handles[index], saved->epoch, &operation))
			continue;
		if (poll && mpi_thread.has_polled)
			mpi_polls_record(poll);
		mpi_operation_record_end(&operation, (const char *)call->statuses +
							     (size_t)i * mpi.abi.status_bytes);
	}
}

int mpi_wrap_wait(struct mpi_call *call)
{
	struct completion wait = {
		.variant = call->function->row->variant,
		.count = mpi_has(call, COUNT) ? mpi_int(call, COUNT) : 1,
		.requests = mpi_pointer(call, REQUEST),
		.indices = mpi_pointer(call, INDICES),
		.out_count = mpi_pointer(call, OUT_COUNT),
		.statuses = mpi_pointer(call, STATUS),
	};
	struct mpi_saved_handles saved;
	if (!prepare(&wait, &saved))
		return mpi_call_original(call);
	*mpi_argument(call, STATUS) = (uintptr_t)wait.statuses;
	int result = mpi_call_original(call);
	record_ends(&wait, &saved, result, NULL);
	mpi_handles_release(&saved);
	return result;
}

ALWAYS_INLINE int call_test(enum mpi_poll_kind kind, const struct completion *call)
{
	void *original = mpi_poll_functions[kind]->original;
	if (kind == POLL_TEST)
		return ((int (*)(void *, int *, void *))original)(call->requests, call->flag,
								  call->statuses);
	if (kind == POLL_TESTALL)
		return ((int (*)(int, void *, int *, void *))original)(call->count, call->requests,
								       call->flag, call->statuses);
	int (*five)(int, void *, int *, int *, void *) = original;
	return kind == POLL_TESTANY ? five(call->count, call->requests, call->indices, call->flag,
					   call->statuses)
				    : five(call->count, call->requests, call->out_count,
					   call->indices, call->statuses);
}

ALWAYS_INLINE int test(enum mpi_poll_kind kind, struct completion call)
{
	MPI_END_CALL_ON_UNWIND();
	if (mpi_thread.is_inside)
		return call_test(kind, &call);
	struct mpi_saved_handles saved;
	bool is_saved = prepare(&call, &saved);
	struct mpi_poll *poll = mpi_poll_begin(kind);
	int result = call_test(kind, &call);
	if (is_saved && count_results(&call, result) > 0) {
		// A copy, so that the arguments can stay in registers on the usual path.
		struct completion finished = call;
		record_ends(&finished, &saved, result, poll);
	}
	if (is_saved)
		mpi_handles_release(&saved);
	mpi_poll_end(poll);
	return result;
}

// NOLINTBEGIN(readability-non-const-parameter): MPI writes through these.
static int wrap_test(void *request, int *flag, void *status)
{
	return test(POLL_TEST, (struct completion){COMPLETES_ALL, 1, request, .flag = flag,
						   .statuses = status});
}

static int wrap_testall(int count, void *requests, int *flag, void *statuses)
{
	return test(POLL_TESTALL, (struct completion){COMPLETES_ALL, count, requests, .flag = flag,
						      .statuses = statuses});
}

static int wrap_testany(int count, void *requests, int *index, int *flag, void *status)
{
	return test(POLL_TESTANY, (struct completion){COMPLETES_ANY, count, requests, .flag = flag,
						      .indices = index, .statuses = status});
}

static int wrap_testsome(int count, void *requests, int *out_count, int *indices, void *statuses)
{
	return test(POLL_TESTSOME,
		    (struct completion){COMPLETES_SOME, count, requests, .indices = indices,
					.out_count = out_count, .statuses = statuses});
}
// NOLINTEND(readability-non-const-parameter)

ALWAYS_INLINE int probe(enum mpi_poll_kind kind, int source, int tag, mpi_handle comm, int *flag,
			void *message, void *status)
{
	MPI_END_CALL_ON_UNWIND();
	union mpi_status spare;
	struct mpi_poll *poll = mpi_thread.is_inside ? NULL : mpi_poll_begin(kind);
	if ((uintptr_t)status == mpi.abi.status_ignore)
		status = &spare;
	// MPI_Iprobe has its status where MPI_Improbe has its message, and nothing after it.
	int (*original)(int, int, mpi_handle, int *, void *, void *) =
		mpi_poll_functions[kind]->original;
	int result =
		original(source, tag, comm, flag, kind == POLL_IPROBE ? status : message, status);
	if (!poll)
		return result;
	// A program may see the same message again and again before it receives it.
	if (result == 0 && *flag && (message || mpi_polls_have_news())) {
		mpi_polls_record(poll);
		mpi_record_probe(mpi_handle_from(comm), status, message);
	}
	mpi_poll_end(poll);
	return result;
}

static int wrap_iprobe(int source, int tag, mpi_handle comm, int *flag, void *status)
{
	return probe(POLL_IPROBE, source, tag, comm, flag, NULL, status);
}

static int wrap_improbe(int source, int tag, mpi_handle comm, int *flag, void *message,
			void *status)
{
	return probe(POLL_IMPROBE, source, tag, comm, flag, message, status);
}

/// For a poll that completes nothing that is recorded.
ALWAYS_INLINE int look(enum mpi_poll_kind kind, mpi_handle handle, int *flag, void *status)
{
	MPI_END_CALL_ON_UNWIND();
	struct mpi_poll *poll = mpi_thread.is_inside ? NULL : mpi_poll_begin(kind);
	int (*original)(mpi_handle, int *, void *) = mpi_poll_functions[kind]->original;
	int result = original(handle, flag, status);
	if (poll)
		mpi_poll_end(poll);
	return result;
}

static int wrap_request_get_status(mpi_handle request, int *flag, void *status)
{
	return look(POLL_REQUEST_GET_STATUS, request, flag, status);
}

static int wrap_win_test(mpi_handle window, int *flag)
{
	return look(POLL_WIN_TEST, window, flag, NULL);
}

#define POLL_WRAPPER(name, kind) \
	const struct poll_wrapper mpi_##name##_wrapper = {wrap_##name, &mpi_poll_functions[kind]}

POLL_WRAPPER(test, POLL_TEST);
POLL_WRAPPER(testall, POLL_TESTALL);
POLL_WRAPPER(testany, POLL_TESTANY);
POLL_WRAPPER(testsome, POLL_TESTSOME);
POLL_WRAPPER(iprobe, POLL_IPROBE);
POLL_WRAPPER(improbe, POLL_IMPROBE);
POLL_WRAPPER(request_get_status, POLL_REQUEST_GET_STATUS);
POLL_WRAPPER(win_test, POLL_WIN_TEST);
