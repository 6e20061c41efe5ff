/// A build that runs strip or objcopy, by itself or through `install -s`, would leave nothing to
/// trace. Asked for single symbols, those tools also fail on the relocations that hotseat keeps.
#pragma once

#include "base/string_list.h"

/// Makes the command that removes debug information and keeps the symbols, and reports that to the
/// journal. `tool_file` is the name of the tool's file, with links followed. A command on files
/// that cannot be traced anyway is only copied.
void strip_command_soften(const char *tool_file, char *const *argv, string_list *out);
