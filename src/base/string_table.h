/// Interned strings, numbered from 0 in order of arrival. A zeroed table is empty.
/// `strings.items[index]` stays valid until the table is released.
#pragma once

#include "base/index_map.h"
#include "base/string_list.h"

struct string_table {
	string_list strings;
	struct index_map by_hash;
};

/// Returns the index of `text`, adding a copy if it is new.
uint32_t string_table_intern(struct string_table *table, const char *text);
/// Returns the table's own copy of `text`, adding one if it is new.
const char *string_table_keep(struct string_table *table, const char *text);
/// Returns NO_INDEX if `text` is not there.
uint32_t string_table_find(const struct string_table *table, const char *text);
void string_table_release(struct string_table *table);
