/// The wrappers of the functions that start and end MPI.
#pragma once

#include "mpi_call.h"

int mpi_wrap_init(struct mpi_call *call);
int mpi_wrap_finalize(struct mpi_call *call);
/// The error code has the role COUNT.
int mpi_wrap_abort(struct mpi_call *call);
