#include "profile/costs.h"

#include <string.h>

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_INDIRECT = 0xff,
	/// In the middle three bits of the byte after OPCODE_INDIRECT.
	INDIRECT_CALL = 2,
	REX_PREFIXES = 0x40,
};

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,
					 0x65, 0x66, 0x67, 0xf2, 0xf3};
	return (byte & 0xf0) == REX_PREFIXES || memchr(legacy, byte, sizeof(legacy));
}

bool site_may_be_call(const struct code_site *site)
{
	for (size_t i = 0; i + 1 < site->length; i++) {
		if (site->bytes[i] == OPCODE_INDIRECT)
			return (site->bytes[i + 1] >> 3 & 7) == INDIRECT_CALL;
		if (!is_prefix(site->bytes[i]))
			return site->bytes[i] == OPCODE_CALL;
	}
	return site->length == 0;
}

bool profile_is_count(const struct profile *profile)
{
	return profile->kind && strcmp(profile->kind, KIND_COUNT) == 0;
}
