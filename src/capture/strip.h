/// A build that runs strip, by itself or through `install -s`, would leave nothing to trace.
#pragma once

#include "base/string_list.h"

/// Makes the command that removes debug information and keeps the symbols, and reports that to the
/// journal. A command that spares the symbols anyway is only copied.
void strip_command_soften(char *const *argv, string_list *out);
