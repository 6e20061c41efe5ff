/// Unwinding rules for Go, from the frame sizes in its table of functions.
///
/// A goroutine's stack ends at goexit, and a thread's at mstart or rt0_go. The runtime also runs
/// code for a goroutine on the thread's stack (g0) and on its signal stack. Those stacks end at the
/// function that switched to them, such as systemstack, mcall, morestack, asmcgocall or sigtramp.
#pragma once

#include "symbols/go_table.h"
#include "symbols/unwinding/frame_rules.h"

/// Returns false where assembly code has moved rsp in a way that the table does not follow.
MUST_CHECK bool go_rules_find(const struct go_table *table, const struct go_function *function,
			      struct code_point point, struct frame_rules *out);
