#include "base/variant_name.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const char *const suffixes[] = {
	"default", "resolver", "ifunc",	 "simdclone", "cmov",	    "mmx", "popcnt",
	"sse",	   "ssse3",    "avx",	 "fma",	      "fma4",	    "xop", "bmi",
	"bmi2",	   "aes",      "pclmul", "gfni",      "vpclmulqdq",
};

static const char *const suffix_starts[] = {
	"arch_", "sse2", "sse3", "sse4", "avx2", "avx512", "avx10", "avxvnni",
};

size_t variant_name_base_length(const char *name)
{
	size_t length = strcspn(name, "./([");
	// In Go, "main" is a package.
	if (name[length] != '.' || text_starts_with(name, "main."))
		return 0;
	const char *rest = name + length + 1;
	AUTO(memory_release) char *suffix = string_copy_prefix(rest, strcspn(rest, "."));
	bool is_variant =
		TEXT_IS_ONE_OF(suffix, suffixes) || TEXT_STARTS_WITH_ANY(suffix, suffix_starts);
	return is_variant ? length : 0;
}
