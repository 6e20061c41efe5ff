/// Gives each of several runs of a program the standard input that hotseat was given.
///
/// A file is rewound. A pipe or a socket is passed on through a pipe while a copy is kept in a
/// temporary file, and is never read further ahead than that pipe holds, so it may be endless or
/// silent. A terminal goes to the first run alone.
#pragma once

#include "base/error.h"

struct repeated_input;

/// The caller frees *out with repeated_input_free().
MUST_CHECK struct error *repeated_input_new(int source_fd, struct repeated_input **out);
void repeated_input_free(struct repeated_input *input);
DEFINE_RELEASE(repeated_input, repeated_input_free)

/// *fd_out is the next run's standard input, which may be `source_fd` itself. It is borrowed until
/// repeated_input_end_run().
MUST_CHECK struct error *repeated_input_begin_run(struct repeated_input *input, int *fd_out);
/// Fails if the copy could not be kept. The first run has had all its input even so, but there can
/// be no other.
MUST_CHECK struct error *repeated_input_end_run(struct repeated_input *input);
