/// What a stream can show.
#pragma once

#include <stdbool.h>
#include <stdio.h>

/// True for a terminal that understands escape sequences.
bool terminal_is_capable(FILE *stream);
/// The same, unless NO_COLOR is set.
bool terminal_wants_color(FILE *stream);
/// The columns to fill: those of a terminal, within what text can be laid out for and is easy to
/// read. Anything else gets the most, so that a file does not depend on the window it was made in.
size_t terminal_width(FILE *stream);
