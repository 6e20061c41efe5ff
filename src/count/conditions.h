/// What a count depends on besides the program and its input.
#pragma once

#include "profile/profile.h"

/// Notes them as FACT_CONDITION, for a program that we start now. Of the environment only the size
/// is noted.
void conditions_describe(struct profile *profile, bool is_cpu_native);
