/// Tells a struct hotseat_point from the other data around it.
#pragma once

#include <hotseat.h>
#include <stdbool.h>

static inline bool point_has_signature(const struct hotseat_point *point)
{
	static const uint32_t signature[] = {HOTSEAT_SIGNATURE};
	for (size_t i = 0; i < sizeof(signature) / sizeof(*signature); i++)
		if (point->signature[i] != signature[i])
			return false;
	return true;
}
