/// The chunks that hold a `struct profile`: the run, metrics, modules, functions, frames, threads,
/// communicators, facts and experiments. Stacks have a codec of their own.
#pragma once

#include "profile/chunk.h"
#include "profile/profile.h"

/// How much of a profile is in the file already. Start with a zeroed one.
struct definitions_written {
	bool run;
	size_t metrics;
	size_t modules;
	size_t functions;
	size_t frames;
	size_t threads;
	size_t communicators;
	size_t points;
	size_t windows;
	size_t marks;
	size_t slices;
	size_t line_times;
	size_t waits;
	uint64_t fact_revision;
};

/// Appends chunks with whatever is new in the profile.
void definitions_encode(const struct profile *profile, struct definitions_written *written,
			struct chunk_builder *builder);

/// True for the chunk types that definitions_decode() takes.
bool definitions_have_type(uint32_t type);
/// Adds the chunk's rows to the profile. Returns false at the first that is not valid.
MUST_CHECK bool definitions_decode(uint32_t type, struct chunk_table *table,
				   struct profile *profile);
