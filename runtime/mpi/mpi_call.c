#include "mpi_call.h"

#include "mpi_polling.h"
#include "region.h"
#include "ring.h"

/// The x86-64 convention lets a function be given more integers than it takes.
typedef int widest_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
			    uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
			    uintptr_t);

_Thread_local struct mpi_thread mpi_thread;

int mpi_call_original(const struct mpi_call *call)
{
	widest_function *original = call->function->original;
	const uintptr_t *word = call->arguments;
	return original(word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7],
			word[8], word[9], word[10], word[11], word[12]);
}

uint32_t mpi_function_region(struct mpi_function *function)
{
	if (function->region == NO_REGION)
		function->region = hotseat_region_define(REGION_MPI, function->name);
	return function->region;
}

void mpi_call_end(void)
{
	if (mpi_thread.open_region != NO_REGION)
		hotseat_region_close(mpi_thread.open_region);
	mpi_thread.open_region = NO_REGION;
	mpi_thread.is_inside = false;
}

_Unwind_Reason_Code mpi_call_unwind(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE)
		mpi_call_end();
	return _URC_CONTINUE_UNWIND;
}

// NOLINTNEXTLINE(readability-non-const-parameter): a wrapper may replace an argument.
int mpi_call_wrap(struct mpi_function *function, uintptr_t *arguments)
{
	MPI_END_CALL_ON_UNWIND();
	struct mpi_call call;
	call.function = function;
	call.arguments = arguments;
	if (mpi_thread.is_inside || !session_is_open())
		return mpi_call_original(&call);

	mpi_thread.is_inside = true;
	if (mpi_thread.has_polled)
		mpi_polls_record(NULL);
	uint32_t region = mpi_function_region(function);
	if (hotseat_region_open(region))
		mpi_thread.open_region = region;
	mpi_note_gap(function->row->gap);
	int result = function->row->wrap ? function->row->wrap(&call) : mpi_call_original(&call);
	mpi_call_end();
	return result;
}

static void attach(const struct mpi_record *record, size_t size, uint64_t ticks)
{
	union {
		struct mpi_record record;
		uint64_t values[sizeof(*record) / sizeof(uint64_t)];
	} payload = {*record};
	size_t count = (offsetof(struct mpi_record, number) + size) / sizeof(uint64_t);
	ring_record_payload(PAYLOAD_MPI, payload.values, count, ticks);
}

void mpi_record_now(const struct mpi_record *record, size_t size)
{
	if (mpi_thread.open_region != NO_REGION)
		attach(record, size, TICKS_NOW);
}

void mpi_record_at_start(const struct mpi_record *record, size_t size)
{
	if (mpi_thread.open_region != NO_REGION)
		attach(record, size, TICKS_OF_LAST_EVENT);
}

void mpi_note_gap(enum mpi_gap gap)
{
	static _Atomic bool is_noted[MPI_GAP_COUNT];
	if (gap != MPI_GAP_NONE && !is_noted[gap] && !atomic_exchange(&is_noted[gap], true))
		attach(&(struct mpi_record){MPI_STEP_GAP, .number = gap}, sizeof(uint64_t),
		       TICKS_OF_LAST_EVENT);
}

/// Counts and types are given once for the call, or in an array by peer.
struct quantity_roles {
	enum role single;
	enum role by_peer;
};

static const struct quantity_roles count_roles[] = {
	[SENDING] = {SEND_COUNT, SEND_COUNTS},
	[RECEIVING] = {RECEIVE_COUNT, RECEIVE_COUNTS},
};

static const struct quantity_roles type_roles[] = {
	[SENDING] = {SEND_TYPE, SEND_TYPES},
	[RECEIVING] = {RECEIVE_TYPE, RECEIVE_TYPES},
};

static int64_t count_for(const struct mpi_call *call, enum direction direction, int peer)
{
	struct quantity_roles roles = count_roles[direction];
	bool is_large = call->function->has_large_counts;
	if (mpi_has(call, roles.single))
		return is_large ? (int64_t)*mpi_argument(call, roles.single)
				: mpi_int(call, roles.single);
	const void *counts = mpi_pointer(call, roles.by_peer);
	if (!counts)
		return 0;
	return is_large ? ((const int64_t *)counts)[peer] : ((const int *)counts)[peer];
}

/// With a count of 0, the type need not be valid.
static uint64_t bytes_of(const struct mpi_call *call, enum direction direction, int peer,
			 int64_t count)
{
	if (count <= 0)
		return 0;
	struct quantity_roles roles = type_roles[direction];
	mpi_handle type = mpi_has(call, roles.single)
				  ? mpi_handle_of(call, roles.single)
				  : mpi_handle_at(mpi_pointer(call, roles.by_peer), peer);
	int64_t size = 0;
	mpi.query.type_size_x(type, &size);
	return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

uint64_t mpi_call_bytes(const struct mpi_call *call, enum direction direction, int peer)
{
	return bytes_of(call, direction, peer, count_for(call, direction, peer));
}

uint64_t mpi_call_total_bytes(const struct mpi_call *call, enum direction direction, int peer_count)
{
	if (mpi_has(call, count_roles[direction].single))
		return peer_count * mpi_call_bytes(call, direction, 0);
	bool has_one_type = mpi_has(call, type_roles[direction].single);
	uint64_t total = 0;
	for (int peer = 0; peer < peer_count; peer++)
		total += has_one_type ? (uint64_t)count_for(call, direction, peer)
				      : mpi_call_bytes(call, direction, peer);
	return has_one_type ? bytes_of(call, direction, 0, (int64_t)total) : total;
}
