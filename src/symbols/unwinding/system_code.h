/// Hand-written code of loaders and C libraries, whose unwinding rules are missing or wrong. It is
/// recognised by its bytes, so stripped and static programs are no different.
#pragma once

#include "symbols/unwinding/cfi_section.h"
#include "symbols/unwinding/frame_rules.h"

/// Finds the rules of an entry point, of the code that a signal handler returns to, and of the code
/// that a function from makecontext() returns to. `entry` covers the point, or is NULL.
MUST_CHECK bool system_code_rules(const struct elf_file *file, struct code_point point,
				  const struct cfi_entry *entry, struct frame_rules *out);

/// True in the last instructions of swapcontext(), whose rules overlook that it has changed stacks.
bool system_code_is_changing_context(const struct elf_file *file, struct code_point point,
				     const struct cfi_entry *entry);

/// True between the system call of clone() and the branch that parts the child from the parent.
bool system_code_is_after_clone(const struct elf_file *file, struct code_point point);
