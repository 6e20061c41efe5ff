#include "base/sorted.h"

#include <limits.h>
#include <stdbool.h>

enum {
	DIGIT_BITS = 8,
	DIGIT_VALUES = 1 << DIGIT_BITS,
};

struct keyed_index {
	uint64_t key;
	size_t index;
};

static size_t digit_of(uint64_t key, unsigned shift)
{
	return (key >> shift) % DIGIT_VALUES;
}

static void sort_by_digit(const struct keyed_index *in, size_t count, unsigned shift,
			  struct keyed_index *out)
{
	size_t next[DIGIT_VALUES + 1] = {0};
	for (size_t i = 0; i < count; i++)
		next[digit_of(in[i].key, shift) + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		out[next[digit_of(in[i].key, shift)]++] = in[i];
}

static bool is_in_order(const void *items, size_t count, struct key_layout layout)
{
	for (size_t i = 1; i < count; i++)
		if (key_of_item(items, i - 1, layout) > key_of_item(items, i, layout))
			return false;
	return true;
}

static void rearrange(char *items, size_t count, size_t item_bytes, const struct keyed_index *order)
{
	AUTO(memory_release) char *old = memory_resize(NULL, count, item_bytes);
	memcpy(old, items, count * item_bytes);
	for (size_t i = 0; i < count; i++)
		memcpy(items + i * item_bytes, old + order[i].index * item_bytes, item_bytes);
}

void sort_by_key(void *items, size_t count, struct key_layout layout)
{
	if (is_in_order(items, count, layout))
		return;
	AUTO(memory_release) struct keyed_index *order = memory_resize(NULL, count, sizeof(*order));
	AUTO(memory_release) struct keyed_index *spare = memory_resize(NULL, count, sizeof(*spare));
	uint64_t varying_bits = 0;
	for (size_t i = 0; i < count; i++) {
		order[i] = (struct keyed_index){key_of_item(items, i, layout), i};
		varying_bits |= order[i].key ^ order[0].key;
	}

	for (unsigned shift = 0; shift < sizeof(uint64_t) * CHAR_BIT; shift += DIGIT_BITS) {
		if (digit_of(varying_bits, shift) == 0)
			continue;
		sort_by_digit(order, count, shift, spare);
		struct keyed_index *sorted = spare;
		spare = order;
		order = sorted;
	}
	rearrange(items, count, layout.item_bytes, order);
}
