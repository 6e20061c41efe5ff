/// The wrappers that start point-to-point communication.
#pragma once

#include "mpi_call.h"

enum transfer_variant {
	STARTS_NOW,
	/// It makes a persistent request.
	STARTS_LATER,
};

/// Sends, receives, or does both.
int mpi_wrap_transfer(struct mpi_call *call);
int mpi_wrap_probe(struct mpi_call *call);
int mpi_wrap_matched_receive(struct mpi_call *call);
int mpi_wrap_start(struct mpi_call *call);
int mpi_wrap_cancel(struct mpi_call *call);
int mpi_wrap_request_free(struct mpi_call *call);

/// Records the message that a probe has found. `message` points to its handle if the probe took it.
void mpi_record_probe(mpi_handle comm, const void *status, const void *message);
