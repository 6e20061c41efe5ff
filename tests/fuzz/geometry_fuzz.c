/// Any text is refused, or gives a cache that can be simulated and that reads back the same.
#include <assert.h>
#include <string.h>

#include "count/geometry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// Few random bytes are part of a geometry, so the lower half of them is mapped to such.
	static const char alphabet[] = "12468,,K";
	AUTO(memory_release) char *text = memory_new(size + 1, 1);
	for (size_t i = 0; i < size; i++)
		text[i] =
			data[i] <= INT8_MAX ? alphabet[data[i] % strlen(alphabet)] : (char)~data[i];

	struct cache_geometry geometry;
	AUTO(error_release) struct error *err = geometry_parse(text, &geometry);
	if (err)
		return 0;
	assert(__builtin_popcountll(geometry.size_bytes / geometry.ways / geometry.line_bytes) ==
	       1);
	AUTO(memory_release) char *again = geometry_text(geometry);
	struct cache_geometry same;
	err = geometry_parse(again, &same);
	assert(!err && memcmp(&same, &geometry, sizeof(same)) == 0);
	return 0;
}
