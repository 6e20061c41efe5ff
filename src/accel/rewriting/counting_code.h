/// Turns the code that BOLT has instrumented into code that can be put in a running program.
///
/// BOLT's counters push on the stack without telling the unwinder, so a backtrace from a signal
/// handler could crash in them, and its indirect calls need a runtime that starts with the program.
/// Each is replaced, in place, with code that leaves the stack pointer alone.
#pragma once

#include "accel/rewriting/code_audit.h"
#include "accel/rewriting/image_draft.h"

/// `audit` is that of the new code in `rewritten`. Appends the call recorder, and then some stubs,
/// to `extra`, an empty section of the draft.
MUST_CHECK struct error *counting_code_replace(const struct elf_layout *rewritten,
					       const struct code_audit *audit,
					       const struct image_draft *draft,
					       struct draft_section *extra);
