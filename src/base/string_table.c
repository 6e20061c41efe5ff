#include "base/string_table.h"

#include <string.h>
#include <xxhash.h>

/// Returns the index of `text` or NO_INDEX, and the key that it has or would get.
static uint32_t look_up(const struct string_table *table, const char *text, uint64_t *key)
{
	// Strings whose hashes collide take successive keys.
	for (*key = XXH3_64bits(text, strlen(text));; ++*key) {
		uint32_t index = index_map_get(&table->by_hash, *key);
		if (index == NO_INDEX || strcmp(table->strings.items[index], text) == 0)
			return index;
	}
}

uint32_t string_table_intern(struct string_table *table, const char *text)
{
	uint64_t key;
	uint32_t index = look_up(table, text, &key);
	if (index == NO_INDEX) {
		index = (uint32_t)table->strings.count;
		string_list_add(&table->strings, text);
		index_map_put(&table->by_hash, key, index);
	}
	return index;
}

const char *string_table_keep(struct string_table *table, const char *text)
{
	uint32_t index = string_table_intern(table, text);
	return table->strings.items[index];
}

uint32_t string_table_find(const struct string_table *table, const char *text)
{
	uint64_t key;
	return look_up(table, text, &key);
}

void string_table_release(struct string_table *table)
{
	string_list_release(&table->strings);
	index_map_release(&table->by_hash);
}
