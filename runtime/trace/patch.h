/// Carries out a plan on a module that no thread is running.
#pragma once

#include <stddef.h>

#include "wire/patch_plan.h"

struct thunk_area {
	/// NULL if none was mapped.
	uint8_t *start;
	size_t size;
};

/// Notes each patch's outcome in the plan. The thunks must stay for as long as the module does.
struct thunk_area patch_module(struct patch_plan *plan, uintptr_t load_bias);
