/// A call that began while the program was instrumented stays in that code until it returns, which
/// for a thread's main loop is never. This takes most of the cost out of the counters that it runs.
#pragma once

#include "accel/image.h"
#include "target/proc.h"

/// Watches the counters of an image for a moment in each process, after calls have stopped going
/// to it. Those that still move lose their `lock` prefix, by a change of one byte that needs no
/// thread to stop. A process that cannot be reached, or lacks the image, is passed over.
void leftover_counters_unlock(const struct code_image *image, const pid_list *processes,
			      uint64_t load_bias);
