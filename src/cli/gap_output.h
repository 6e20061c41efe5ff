/// Says on standard error what a profile knows itself to lack.
#pragma once

#include "profile/profile.h"

void gap_warn_if_cut(const struct profile *profile);
/// The warnings and notes that it holds.
void gap_pass_on_warnings(const struct profile *profile);
/// Both of those.
void gap_warn_of_all(const struct profile *profile);
