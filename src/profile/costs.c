#include "profile/costs.h"

#include <string.h>

bool profile_is_count(const struct profile *profile)
{
	return profile->kind && strcmp(profile->kind, KIND_COUNT) == 0;
}
