/// The wrappers of collective operations, those that make and free communicators included.
#pragma once

#include "mpi_call.h"

enum creation_variant {
	/// With the parent's groups.
	CREATES_COPY,
	/// With any of the parent's members. All of them call it.
	CREATES_PART,
	/// Only the new members call it.
	CREATES_AMONG_MEMBERS,
	/// An intercommunicator, each of whose groups has a parent of its own.
	CREATES_BRIDGE,
};

/// The row's variant is a collective_kind.
int mpi_wrap_collective(struct mpi_call *call);
int mpi_wrap_creation(struct mpi_call *call);
int mpi_wrap_comm_free(struct mpi_call *call);
