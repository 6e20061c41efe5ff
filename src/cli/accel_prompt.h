/// `hotseat accel` without a verb: reads verbs until `quit` or the end of input.
#pragma once

/// Returns the exit status: 0 on a terminal, and otherwise that of the last line that failed.
int accel_prompt_run(void);
