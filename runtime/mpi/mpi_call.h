/// One call of an MPI function: its arguments by meaning, its region and its records.
#pragma once

#include <stddef.h>
#include <unwind.h>

#include "mpi_entry.h"
#include "mpi_library.h"

/// What an argument is. Where a function has one count or type, it is that of both directions.
enum role {
	/// Ends a list.
	NO_ROLE,
	/// Of no interest.
	OTHER,
	SEND_BUFFER,
	SEND_COUNT,
	/// One for each peer.
	SEND_COUNTS,
	SEND_TYPE,
	SEND_TYPES,
	RECEIVE_BUFFER,
	RECEIVE_COUNT,
	RECEIVE_COUNTS,
	RECEIVE_TYPE,
	RECEIVE_TYPES,
	COUNT,
	COUNTS,
	TYPE,
	DESTINATION,
	SOURCE,
	SEND_TAG,
	RECEIVE_TAG,
	ROOT,
	COMM,
	/// These point to the value.
	COMM_RESULT,
	STATUS,
	REQUEST,
	MESSAGE,
	INDICES,
	OUT_COUNT,
	ROLE_COUNT,
};

struct mpi_call;

/// A function that programs call in tight loops has a wrapper of its own, with no table in the way.
struct poll_wrapper {
	void *wrapper;
	struct mpi_function **function;
};

/// A row of the table of functions.
struct mpi_row {
	/// Without "MPI_".
	const char *name;
	/// Makes the call by mpi_call_original(), and records it. NULL for one that is only timed.
	int (*wrap)(struct mpi_call *call);
	uint8_t roles[MPI_MAX_ARGUMENTS];
	/// For `wrap` to tell its functions apart.
	int variant;
	enum mpi_gap gap;
	const struct poll_wrapper *poll;
};

struct mpi_function {
	const char *name;
	void *original;
	const struct mpi_row *row;
	/// By role: the argument's position plus one, or 0.
	uint8_t positions[ROLE_COUNT];
	/// Its counts have 64 bits.
	bool has_large_counts;
	/// Defined at the first call.
	_Atomic uint32_t region;
};

struct mpi_call {
	const struct mpi_function *function;
	uintptr_t *arguments;
	/// Stands in for a status that the program ignores.
	union mpi_status spare_status;
};

struct mpi_thread {
	/// Inside a wrapper. What MPI then calls by name is its own business, and is passed
	/// through.
	bool is_inside;
	/// Polls have failed since the last call that was recorded.
	bool has_polled;
	/// NO_REGION unless one is open.
	uint32_t open_region;
};

#pragma GCC visibility push(hidden)
extern _Thread_local struct mpi_thread mpi_thread;
/// The personality routine of the wrappers: ends the call that an exception leaves.
_Unwind_Reason_Code mpi_call_unwind(int version, _Unwind_Action actions);
#pragma GCC visibility pop

/// For a function that sets `is_inside`. An error handler may throw through it.
#define MPI_END_CALL_ON_UNWIND() __asm__(".cfi_personality 0x1b, mpi_call_unwind")

int mpi_call_wrap(struct mpi_function *function, uintptr_t *arguments);
int mpi_call_original(const struct mpi_call *call);
uint32_t mpi_function_region(struct mpi_function *function);
/// Closes the thread's region, if one is open, and leaves the wrapper.
void mpi_call_end(void);

/// These record `size` bytes of the union in the open region: as of now, and as of its beginning.
void mpi_record_now(const struct mpi_record *record, size_t size);
void mpi_record_at_start(const struct mpi_record *record, size_t size);
/// Tells the collector, once in the process. Does nothing for MPI_GAP_NONE.
void mpi_note_gap(enum mpi_gap gap);

static inline bool mpi_has(const struct mpi_call *call, enum role role)
{
	return call->function->positions[role] > 0;
}

static inline uintptr_t *mpi_argument(const struct mpi_call *call, enum role role)
{
	return &call->arguments[call->function->positions[role] - 1];
}

/// NULL if the function has no such argument.
static inline void *mpi_pointer(const struct mpi_call *call, enum role role)
{
	return mpi_has(call, role) ? (void *)*mpi_argument(call, role) : NULL;
}

static inline int mpi_int(const struct mpi_call *call, enum role role)
{
	return (int)*mpi_argument(call, role);
}

static inline mpi_handle mpi_handle_of(const struct mpi_call *call, enum role role)
{
	return mpi_handle_from(*mpi_argument(call, role));
}

enum direction {
	SENDING,
	RECEIVING
};

/// The size of what goes to or comes from one peer. Like every query, it is only for a call that
/// has succeeded: a bad handle would run the program's error handler.
uint64_t mpi_call_bytes(const struct mpi_call *call, enum direction direction, int peer);
/// The sum of that over the first `peer_count` peers.
uint64_t mpi_call_total_bytes(const struct mpi_call *call, enum direction direction,
			      int peer_count);
