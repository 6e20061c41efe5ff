/// Pairing symbols. The input is a symbol, and is also tried in a lambda's and an OpenMP body's.
#include "base/memory.h"
#include "symbols/loose_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(memory_release) char *plain = string_copy_prefix((const char *)bytes, size);
	AUTO(memory_release) char *lambda = string_format("_ZZ%sENK3$_0clEv", plain);
	AUTO(memory_release) char *body = string_format("%s._omp_fn.0", plain);
	struct loose_symbol left[] = {{.symbol = lambda},
				      {.symbol = ".omp_task_entry.", .openmp_host = plain}};
	struct loose_symbol right[] = {{.symbol = plain}, {.symbol = body}};
	loose_name_pair(left, ARRAY_LENGTH(left), right, ARRAY_LENGTH(right));
	return 0;
}
