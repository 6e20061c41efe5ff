/// The entry points that stand in for MPI's functions. Each passes its own number and the caller's
/// arguments to mpi_dispatch(). This header is for assembly too.
#pragma once

/// MPICH 4 has some 350 functions that are wrapped.
#define MPI_ENTRY_COUNT 640
#define MPI_ENTRY_BYTES 16
/// As many as MPI_Rget_accumulate has. All are integers or pointers.
#define MPI_MAX_ARGUMENTS 13

#ifndef __ASSEMBLER__
#include <stdint.h>

#pragma GCC visibility push(hidden)
extern const char mpi_entries[];
/// `arguments` has MPI_MAX_ARGUMENTS words, whatever the function takes.
int mpi_dispatch(uint32_t entry, uintptr_t *arguments);
#pragma GCC visibility pop
#endif
