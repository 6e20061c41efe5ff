/// The runtime's side of wire/trace_region.h.
#pragma once

#include <stddef.h>

#include "wire/trace_region.h"

/// hotseat_region_define() for a name of `length` bytes, which needs no terminator. A region that
/// is known by its code has that code's file as its name, and an `elf_vaddr`; any other has 0.
uint32_t region_define(enum region_kind kind, const char *name, size_t length, uint64_t elf_vaddr);
