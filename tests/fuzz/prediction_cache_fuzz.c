/// An entry of the prediction cache that decodes at all encodes to one that decodes alike.
#include <assert.h>

#include "predict/prediction_cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(prediction_release)
	struct prediction *first = prediction_decode(cursor_over(bytes, size));
	if (!first)
		return 0;
	AUTO(buffer_release) struct buffer entry = {0};
	prediction_encode(first, &entry);
	AUTO(prediction_release)
	struct prediction *second = prediction_decode(cursor_over(entry.bytes, entry.size));
	assert(entry.size == size && second && second->functions.count == first->functions.count);
	return 0;
}
