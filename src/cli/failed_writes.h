/// Makes errors of the writes that would otherwise end hotseat by a signal: those beyond
/// `ulimit -f`, and those to a pipe that nobody reads. Programs that we start are not affected.
#pragma once

#include <stdbool.h>

/// A command whose answer goes to standard output still ends quietly by SIGPIPE when the reader of
/// that has gone, as in `hotseat report | head`.
void failed_writes_survive(bool answers_on_standard_output);
