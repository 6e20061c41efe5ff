/// Which functions are wrapped, and how.
#pragma once

#include "mpi_call.h"

/// Fills in all but the name and the address. Returns false for a function that is left alone,
/// as all are that neither communicate nor wait. `stem` is the name without "MPI_".
bool mpi_function_describe(const char *stem, struct mpi_function *out);
