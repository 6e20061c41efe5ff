#include "mpi_functions.h"

#include "dynamic_symbols.h"
#include "mpi_collectives.h"
#include "mpi_completions.h"
#include "mpi_life_cycle.h"
#include "mpi_messages.h"

/// MPI 4 has each function that takes counts once more, with this ending and 64-bit counts.
#define LARGE_COUNT_ENDING "_c"

#define OUTGOING SEND_BUFFER, SEND_COUNT, SEND_TYPE
#define INCOMING RECEIVE_BUFFER, RECEIVE_COUNT, RECEIVE_TYPE
/// The second of the arrays has the displacements.
#define OUTGOING_BY_PEER SEND_BUFFER, SEND_COUNTS, OTHER
#define INCOMING_BY_PEER RECEIVE_BUFFER, RECEIVE_COUNTS, OTHER
#define TO_PEER OUTGOING, DESTINATION, SEND_TAG
#define FROM_PEER INCOMING, SOURCE, RECEIVE_TAG
/// The last is the operator.
#define REDUCTION(count) SEND_BUFFER, RECEIVE_BUFFER, count, TYPE, OTHER

#define ROW(stem, wrapper, kind, ...)                                                          \
	{                                                                                      \
		.name = (stem), .wrap = (wrapper), .variant = (kind), .roles = { __VA_ARGS__ } \
	}
#define MESSAGE_ROW(stem, wrapper, ...) ROW(stem, wrapper, STARTS_NOW, __VA_ARGS__)
#define SEND_ROWS(blocking, nonblocking)                                             \
	MESSAGE_ROW(blocking, mpi_wrap_transfer, TO_PEER, COMM),                     \
		MESSAGE_ROW(nonblocking, mpi_wrap_transfer, TO_PEER, COMM, REQUEST), \
		ROW(blocking "_init", mpi_wrap_transfer, STARTS_LATER, TO_PEER, COMM, REQUEST)
#define COLLECTIVE_ROWS(blocking, nonblocking, kind, ...)                                       \
	ROW(blocking, mpi_wrap_collective, COLLECTIVE_##kind, __VA_ARGS__),                     \
		ROW(nonblocking, mpi_wrap_collective, COLLECTIVE_##kind, __VA_ARGS__, REQUEST), \
		TIMED_ROW(blocking "_init", MPI_GAP_VERSION_4)
#define CREATION_ROW(stem, kind, ...) ROW(stem, mpi_wrap_creation, kind, COMM, __VA_ARGS__)
#define POLL_ROW(stem, wrapper) {.name = (stem), .poll = &(wrapper)}
/// A name that ends in a star stands for all that start so.
#define TIMED_ROW(stem, kind) {.name = (stem), .gap = (kind)}

// clang-format off
static const struct mpi_row rows[] = {
	ROW("Init", mpi_wrap_init, 0, OTHER),
	ROW("Init_thread", mpi_wrap_init, 0, OTHER),
	ROW("Finalize", mpi_wrap_finalize, 0, OTHER),
	ROW("Abort", mpi_wrap_abort, 0, COMM, COUNT),

	SEND_ROWS("Send", "Isend"),
	SEND_ROWS("Bsend", "Ibsend"),
	SEND_ROWS("Rsend", "Irsend"),
	SEND_ROWS("Ssend", "Issend"),
	MESSAGE_ROW("Recv", mpi_wrap_transfer, FROM_PEER, COMM, STATUS),
	MESSAGE_ROW("Irecv", mpi_wrap_transfer, FROM_PEER, COMM, REQUEST),
	ROW("Recv_init", mpi_wrap_transfer, STARTS_LATER, FROM_PEER, COMM, REQUEST),
	MESSAGE_ROW("Sendrecv", mpi_wrap_transfer, TO_PEER, FROM_PEER, COMM, STATUS),
	MESSAGE_ROW("Sendrecv_replace", mpi_wrap_transfer,
		    TO_PEER, SOURCE, RECEIVE_TAG, COMM, STATUS),
	MESSAGE_ROW("Probe", mpi_wrap_probe, SOURCE, RECEIVE_TAG, COMM, STATUS),
	MESSAGE_ROW("Mprobe", mpi_wrap_probe, SOURCE, RECEIVE_TAG, COMM, MESSAGE, STATUS),
	MESSAGE_ROW("Mrecv", mpi_wrap_matched_receive, INCOMING, MESSAGE, STATUS),
	MESSAGE_ROW("Imrecv", mpi_wrap_matched_receive, INCOMING, MESSAGE, REQUEST),
	MESSAGE_ROW("Start", mpi_wrap_start, REQUEST),
	MESSAGE_ROW("Startall", mpi_wrap_start, COUNT, REQUEST),
	MESSAGE_ROW("Cancel", mpi_wrap_cancel, REQUEST),
	MESSAGE_ROW("Request_free", mpi_wrap_request_free, REQUEST),
	TIMED_ROW("Buffer_detach", MPI_GAP_NONE),

	ROW("Wait", mpi_wrap_wait, COMPLETES_ALL, REQUEST, STATUS),
	ROW("Waitall", mpi_wrap_wait, COMPLETES_ALL, COUNT, REQUEST, STATUS),
	ROW("Waitany", mpi_wrap_wait, COMPLETES_ANY, COUNT, REQUEST, INDICES, STATUS),
	ROW("Waitsome", mpi_wrap_wait, COMPLETES_SOME, COUNT, REQUEST, OUT_COUNT, INDICES, STATUS),
	POLL_ROW("Test", mpi_test_wrapper),
	POLL_ROW("Testall", mpi_testall_wrapper),
	POLL_ROW("Testany", mpi_testany_wrapper),
	POLL_ROW("Testsome", mpi_testsome_wrapper),
	POLL_ROW("Iprobe", mpi_iprobe_wrapper),
	POLL_ROW("Improbe", mpi_improbe_wrapper),
	POLL_ROW("Request_get_status", mpi_request_get_status_wrapper),
	POLL_ROW("Win_test", mpi_win_test_wrapper),

	COLLECTIVE_ROWS("Barrier", "Ibarrier", BARRIER, COMM),
	COLLECTIVE_ROWS("Bcast", "Ibcast", BCAST, OTHER, COUNT, TYPE, ROOT, COMM),
	COLLECTIVE_ROWS("Gather", "Igather", GATHER, OUTGOING, INCOMING, ROOT, COMM),
	COLLECTIVE_ROWS("Gatherv", "Igatherv", GATHERV,
			OUTGOING, INCOMING_BY_PEER, RECEIVE_TYPE, ROOT, COMM),
	COLLECTIVE_ROWS("Scatter", "Iscatter", SCATTER, OUTGOING, INCOMING, ROOT, COMM),
	COLLECTIVE_ROWS("Scatterv", "Iscatterv", SCATTERV,
			OUTGOING_BY_PEER, SEND_TYPE, INCOMING, ROOT, COMM),
	COLLECTIVE_ROWS("Allgather", "Iallgather", ALLGATHER, OUTGOING, INCOMING, COMM),
	COLLECTIVE_ROWS("Allgatherv", "Iallgatherv", ALLGATHERV,
			OUTGOING, INCOMING_BY_PEER, RECEIVE_TYPE, COMM),
	COLLECTIVE_ROWS("Alltoall", "Ialltoall", ALLTOALL, OUTGOING, INCOMING, COMM),
	COLLECTIVE_ROWS("Alltoallv", "Ialltoallv", ALLTOALLV,
			OUTGOING_BY_PEER, SEND_TYPE, INCOMING_BY_PEER, RECEIVE_TYPE, COMM),
	COLLECTIVE_ROWS("Alltoallw", "Ialltoallw", ALLTOALLW,
			OUTGOING_BY_PEER, SEND_TYPES, INCOMING_BY_PEER, RECEIVE_TYPES, COMM),
	COLLECTIVE_ROWS("Reduce", "Ireduce", REDUCE, REDUCTION(COUNT), ROOT, COMM),
	COLLECTIVE_ROWS("Allreduce", "Iallreduce", ALLREDUCE, REDUCTION(COUNT), COMM),
	COLLECTIVE_ROWS("Reduce_scatter", "Ireduce_scatter", REDUCE_SCATTER,
			REDUCTION(COUNTS), COMM),
	COLLECTIVE_ROWS("Reduce_scatter_block", "Ireduce_scatter_block", REDUCE_SCATTER_BLOCK,
			REDUCTION(COUNT), COMM),
	COLLECTIVE_ROWS("Scan", "Iscan", SCAN, REDUCTION(COUNT), COMM),
	COLLECTIVE_ROWS("Exscan", "Iexscan", EXSCAN, REDUCTION(COUNT), COMM),

	CREATION_ROW("Comm_dup", CREATES_COPY, COMM_RESULT),
	CREATION_ROW("Comm_dup_with_info", CREATES_COPY, OTHER, COMM_RESULT),
	CREATION_ROW("Comm_idup", CREATES_COPY, COMM_RESULT, REQUEST),
	CREATION_ROW("Comm_idup_with_info", CREATES_COPY, OTHER, COMM_RESULT, REQUEST),
	CREATION_ROW("Comm_create", CREATES_PART, OTHER, COMM_RESULT),
	CREATION_ROW("Comm_split", CREATES_PART, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Comm_split_type", CREATES_PART, OTHER, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Cart_create", CREATES_PART, OTHER, OTHER, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Cart_sub", CREATES_PART, OTHER, COMM_RESULT),
	CREATION_ROW("Graph_create", CREATES_PART, OTHER, OTHER, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Dist_graph_create", CREATES_PART,
		     OTHER, OTHER, OTHER, OTHER, OTHER, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Dist_graph_create_adjacent", CREATES_PART,
		     OTHER, OTHER, OTHER, OTHER, OTHER, OTHER, OTHER, OTHER, COMM_RESULT),
	CREATION_ROW("Intercomm_merge", CREATES_PART, OTHER, COMM_RESULT),
	CREATION_ROW("Comm_create_group", CREATES_AMONG_MEMBERS, OTHER, SEND_TAG, COMM_RESULT),
	CREATION_ROW("Intercomm_create", CREATES_BRIDGE, OTHER, OTHER, OTHER, OTHER, COMM_RESULT),
	ROW("Comm_free", mpi_wrap_comm_free, 0, COMM_RESULT),
	ROW("Comm_disconnect", mpi_wrap_comm_free, 0, COMM_RESULT),

	TIMED_ROW("Put", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Rput", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Get", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Rget*", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Accumulate", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Raccumulate", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Get_accumulate", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Fetch_and_op", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Compare_and_swap", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_allocate*", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_create", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_create_dynamic", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_free", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_fence", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_flush*", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_lock*", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_unlock*", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_post", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_start", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_complete", MPI_GAP_ONE_SIDED),
	TIMED_ROW("Win_wait", MPI_GAP_ONE_SIDED),

	TIMED_ROW("File_open", MPI_GAP_FILES),
	TIMED_ROW("File_close", MPI_GAP_FILES),
	TIMED_ROW("File_delete", MPI_GAP_FILES),
	TIMED_ROW("File_preallocate", MPI_GAP_FILES),
	TIMED_ROW("File_sync", MPI_GAP_FILES),
	TIMED_ROW("File_seek*", MPI_GAP_FILES),
	TIMED_ROW("File_set_*", MPI_GAP_FILES),
	TIMED_ROW("File_read*", MPI_GAP_FILES),
	TIMED_ROW("File_iread*", MPI_GAP_FILES),
	TIMED_ROW("File_write*", MPI_GAP_FILES),
	TIMED_ROW("File_iwrite*", MPI_GAP_FILES),

	TIMED_ROW("Neighbor_*", MPI_GAP_NEIGHBOURS),
	TIMED_ROW("Ineighbor_*", MPI_GAP_NEIGHBOURS),

	TIMED_ROW("Isendrecv*", MPI_GAP_VERSION_4),
	TIMED_ROW("Psend_init", MPI_GAP_VERSION_4),
	TIMED_ROW("Precv_init", MPI_GAP_VERSION_4),
	TIMED_ROW("Pready*", MPI_GAP_VERSION_4),
	TIMED_ROW("Session_init", MPI_GAP_VERSION_4),
	TIMED_ROW("Session_finalize", MPI_GAP_VERSION_4),
	TIMED_ROW("Comm_create_from_group", MPI_GAP_VERSION_4),
	TIMED_ROW("Intercomm_create_from_groups", MPI_GAP_VERSION_4),

	TIMED_ROW("Comm_spawn*", MPI_GAP_OTHER_JOBS),
	TIMED_ROW("Comm_accept", MPI_GAP_OTHER_JOBS),
	TIMED_ROW("Comm_connect", MPI_GAP_OTHER_JOBS),
	TIMED_ROW("Comm_join", MPI_GAP_OTHER_JOBS),
};
// clang-format on

/// Returns what is left of `stem`, or NULL if it is another function's.
static const char *match(const char *stem, const char *pattern)
{
	for (; *pattern && *pattern != '*'; pattern++, stem++)
		if (*stem != *pattern)
			return NULL;
	if (*pattern)
		return "";
	return !*stem || name_equals(stem, LARGE_COUNT_ENDING) ? stem : NULL;
}

static void locate_roles(struct mpi_function *function)
{
	uint8_t *positions = function->positions;
	for (size_t i = 0; i < MPI_MAX_ARGUMENTS && function->row->roles[i] != NO_ROLE; i++)
		positions[function->row->roles[i]] = (uint8_t)(i + 1);
	if (positions[COUNT])
		positions[SEND_COUNT] = positions[RECEIVE_COUNT] = positions[COUNT];
	if (positions[COUNTS])
		positions[SEND_COUNTS] = positions[RECEIVE_COUNTS] = positions[COUNTS];
	if (positions[TYPE])
		positions[SEND_TYPE] = positions[RECEIVE_TYPE] = positions[TYPE];
}

bool mpi_function_describe(const char *stem, struct mpi_function *out)
{
	for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
		const char *ending = match(stem, rows[i].name);
		if (!ending)
			continue;
		*out = (struct mpi_function){.row = &rows[i], .has_large_counts = *ending};
		locate_roles(out);
		return true;
	}
	return false;
}
