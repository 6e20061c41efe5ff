/// What the runtime itself can do with regions, beyond wire/trace_region.h.
#pragma once

#include <stddef.h>

#include "wire/trace_region.h"

/// hotseat_region_define() for a name of `length` bytes, which needs no terminator.
uint32_t region_define(enum region_kind kind, const char *name, size_t length);
/// The same for a region that the collector is to name after its code.
uint32_t region_define_by_code(enum region_kind kind, uint32_t profile_module, uint64_t elf_vaddr);

bool region_is_muted(uint32_t region);
void region_open_even_if_muted(uint32_t region);
/// Does nothing for NO_REGION.
void region_count_untimed(uint32_t region, uint64_t count);
/// Counts one, where all threads of a team may do so at once.
void region_count_untimed_in_team(uint32_t region, uint32_t member);
