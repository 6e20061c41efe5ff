/// A build that runs strip or objcopy, by itself or through `install -s`, would leave nothing to
/// trace. Some of those tools' options also fail on the relocations that hotseat has kept.
#pragma once

#include <stdbool.h>

/// Runs the command so that it removes debug information but keeps the symbols, and reports that to
/// the journal. `tool_file` is the name of the tool's file, with links followed. Returns false if
/// the command is still to be run as it was given: it has nothing to trace, or this has failed.
bool strip_run_softened(const char *tool_file, char *const *argv);
