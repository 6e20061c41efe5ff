/// Turns the sampler's addresses into stacks of the trace's functions. As with calls, code that was
/// inlined counts as the function that holds it. The kernel counts as one function.
#pragma once

#include "sample/batch.h"
#include "trace/catalog.h"
#include "trace/recording.h"
#include "wire/live_patching.h"

struct trace_samples;

/// Adds the metric to the profile. Borrows its arguments.
struct trace_samples *trace_samples_new(struct catalog *catalog, const struct live_patching *live,
					struct recording *recording);
void trace_samples_free(struct trace_samples *samples);
DEFINE_RELEASE(trace_samples, trace_samples_free)

/// Adds the batch to the recording, less the samples in hotseat's own code, and appends the
/// processes that it has samples of to `active`. The result is its weights of CPU time, and is
/// valid until the next call.
const weight_list *trace_samples_add(struct trace_samples *samples,
				     const struct sample_batch *batch, pid_list *active);
/// Brings the profile's counts of samples up to date.
void trace_samples_note_counts(const struct trace_samples *samples);
