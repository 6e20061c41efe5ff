/// Turns what the MPI wrappers attach to their regions into a profile's details and facts.
#pragma once

#include "trace/payloads.h"

struct mpi_decoder;

/// Borrows the recording.
struct mpi_decoder *mpi_decoder_new(struct recording *recording);
void mpi_decoder_free(struct mpi_decoder *decoder);

/// Takes nothing on trust. What would not be valid in a profile is left out, with a warning.
void mpi_decoder_add(struct mpi_decoder *decoder, struct thread_id thread,
		     const struct payload *payload);
void mpi_decoder_finish(struct mpi_decoder *decoder);
