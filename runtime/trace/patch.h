/// Carries out a plan on a module that no thread is running.
#pragma once

#include "wire/trace_session.h"

/// Notes each patch's outcome in the plan. The thunks must stay for as long as the module does.
struct thunk_area patch_module(const struct plan_answer *answer, uintptr_t load_bias);
