/// Finds the instructions that run once for each visit to a function or a line.
#pragma once

#include "causal/candidates.h"
#include "causal/code_name.h"

struct entrance {
	uint64_t elf_vaddr;
	/// Numbers the copies that the compiler made by inlining and cloning, from 0. A line can
	/// have several entrances in one copy, such as one before a loop and one in it. The busiest
	/// of them stands for the copy.
	uint32_t copy;
};

/// In order of copy.
typedef VEC(struct entrance) entrance_list;

/// The searches so far, as one of a large program takes seconds. It starts zeroed.
struct entrance_cache {
	/// Each names a place and a module, and has its list at the same index.
	struct string_table keys;
	VEC(entrance_list) lists;
};

/// Lines and inlined calls are looked for in modules in scope only. The result is valid until the
/// next call.
const entrance_list *entrances_find(struct entrance_cache *cache,
				    const struct candidates *candidates,
				    struct candidate_module module, const struct code_name *name);
void entrance_cache_release(struct entrance_cache *cache);
