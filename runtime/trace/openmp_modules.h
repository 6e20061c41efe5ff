/// The loaded modules that use OpenMP, and those that provide it. Only the loader's thread adds and
/// forgets them, while any thread may look one up.
#pragma once

#include "patch.h"
#include "wire/module_notes.h"
#include "wire/trace_region.h"

/// A process may have several, as libraries bring their own.
struct openmp_runtime {
	int (*get_member)(void);
	int (*get_team_size)(void);
};

/// `thunks` are those of the module's watches. `key` is what it will be forgotten by.
void openmp_add_module(const void *key, const struct module_notes *notes, uintptr_t load_bias,
		       struct thunk_area thunks);
void openmp_forget_module(const void *key);

/// The runtime that a watched function belongs to, by its continuation. NULL if it is unknown.
const struct openmp_runtime *openmp_runtime_of(uintptr_t continuation);
/// The region for some code. NO_REGION if that is in no module that uses OpenMP.
uint32_t openmp_region_at(enum region_kind kind, uintptr_t code);
