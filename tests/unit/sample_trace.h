/// Random but valid traces, for the tests of everything that stores or sums events.
#pragma once

#include "profile/events.h"

struct sample_event {
	uint32_t thread;
	uint32_t code;
	uint64_t time_ns;
};

typedef VEC(struct sample_event) sample_event_list;

struct sample_shape {
	uint32_t functions;
	uint32_t threads;
	size_t events;
};

struct sample_trace {
	struct profile profile;
	/// Some calls are still open at the end.
	sample_event_list events;
};

/// Defines functions "f0", "f1"... in "/src/app.c" of "/bin/app", and threads 100, 101...
void sample_trace_define(struct profile *profile, uint32_t functions, uint32_t threads);
struct sample_trace sample_trace_new(uint64_t seed, struct sample_shape shape);
void sample_trace_release(struct sample_trace *trace);

/// Takes the events of one thread from *position on, or returns false at the end. *out is valid
/// until the next call.
bool sample_trace_next(const struct sample_trace *trace, size_t *position, struct event_batch *out);
/// Writes a complete file, with a flush after every `batches_per_chunk` batches.
void sample_trace_write(const struct sample_trace *trace, const char *path,
			size_t batches_per_chunk);
