/// One line of progress on standard error. It shows only on a terminal, and only once the work
/// has taken a second.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/scope.h"

struct progress {
	uint64_t next_draw_ns;
	bool shown;
};

/// Guard the result with progress_end().
struct progress progress_begin(void);
/// Lets the next update show without that second, for work that is known to be long.
void progress_hurry(struct progress *progress);
/// Redraws the line, at most ten times a second.
PRINTF_LIKE(2, 3) void progress_update(struct progress *progress, const char *format, ...);
/// The same as a callback, for a stage of so many files. `total` is 0 if it has none.
void progress_show_stage(void *progress, const char *stage, size_t done, size_t total);
/// Clears the line. May be called more than once.
void progress_end(struct progress *progress);
