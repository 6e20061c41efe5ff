/// What the unwinder asks of an unwind table.
#pragma once

#include "symbols/unwinding/rule_cache.h"

/// Never NULL. Valid until the next look-up in the table.
const struct packed_rules *unwind_table_rules(struct unwind_table *table, struct code_point point);
/// The rules behind PACKED_ELSEWHERE, valid for as long.
const struct frame_rules *unwind_table_unpack(const struct unwind_table *table,
					      const struct packed_rules *packed);
/// True if an address is one that a frame can return to: after a call, or planted.
bool unwind_table_is_return_address(struct unwind_table *table, uint64_t elf_vaddr);
/// As frame_size_find() has it, for the function that a call returns to.
MUST_CHECK bool unwind_table_frame_size(struct unwind_table *table, uint64_t return_vaddr,
					uint32_t *out_bytes);
