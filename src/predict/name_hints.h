/// What a function's name, or that of its file, says of it.
#pragma once

#include "base/string_table.h"
#include "base/vec.h"

enum name_hint {
	NAME_SETS_UP,
	NAME_TEARS_DOWN,
	NAME_PRINTS,
	NAME_READS,
	NAME_FAILS,
	NAME_CHECKS,
	NAME_COMPUTES,
	NAME_SEARCHES,
	NAME_DRIVES,
	NAME_ACCESSES,
	NAME_HINT_COUNT,
};

/// Remembers the words that it has seen. A zeroed one is ready.
struct name_reader {
	struct string_table words;
	VEC(uint32_t) word_hints;
};

/// Returns the hints as bits. A function's scopes, parameters and templates do not count.
uint32_t name_hints_of(struct name_reader *reader, const char *name);
void name_reader_release(struct name_reader *reader);
