/// Runs the instructions of a call frame entry (DWARF 5, section 6.4.2).
#pragma once

#include "symbols/unwinding/cfi_section.h"
#include "symbols/unwinding/frame_rules.h"

/// Finds the rules at an address that the entry covers. They point into the section. Returns false
/// if the instructions are damaged, or remember more than 16 states at once.
MUST_CHECK bool cfi_program_run(const struct cfi_section *section, const struct cfi_entry *entry,
				uint64_t elf_vaddr, struct frame_rules *out);
