/// The wrappers that wait for requests, and those that poll.
#pragma once

#include "mpi_call.h"

enum completion_variant {
	/// Also a function of one request.
	COMPLETES_ALL,
	COMPLETES_ANY,
	COMPLETES_SOME,
};

int mpi_wrap_wait(struct mpi_call *call);

#pragma GCC visibility push(hidden)
extern const struct poll_wrapper mpi_test_wrapper;
extern const struct poll_wrapper mpi_testall_wrapper;
extern const struct poll_wrapper mpi_testany_wrapper;
extern const struct poll_wrapper mpi_testsome_wrapper;
extern const struct poll_wrapper mpi_iprobe_wrapper;
extern const struct poll_wrapper mpi_improbe_wrapper;
extern const struct poll_wrapper mpi_request_get_status_wrapper;
extern const struct poll_wrapper mpi_win_test_wrapper;
#pragma GCC visibility pop
