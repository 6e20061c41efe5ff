/// Checked reading of the fields of perf.data, which are in the byte order of the machine that
/// recorded. A read beyond the end gives 0 and is remembered, so a record is checked once.
#pragma once

#include "base/cursor.h"

struct fields {
	struct cursor in;
	bool is_swapped;
	bool has_failed;
};

static inline struct fields fields_over(const void *bytes, size_t size, bool is_swapped)
{
	return (struct fields){.in = cursor_over(bytes, size), .is_swapped = is_swapped};
}

static inline size_t fields_left(const struct fields *fields)
{
	return cursor_left(&fields->in);
}

static inline uint64_t fields_u64(struct fields *fields)
{
	uint64_t value = 0;
	fields->has_failed |= !cursor_u64(&fields->in, &value);
	return fields->is_swapped ? __builtin_bswap64(value) : value;
}

static inline uint32_t fields_u32(struct fields *fields)
{
	uint32_t value = 0;
	fields->has_failed |= !cursor_u32(&fields->in, &value);
	return fields->is_swapped ? __builtin_bswap32(value) : value;
}

static inline uint16_t fields_u16(struct fields *fields)
{
	uint16_t value = 0;
	fields->has_failed |= !cursor_copy(&fields->in, sizeof(value), &value);
	return fields->is_swapped ? __builtin_bswap16(value) : value;
}

/// Takes the next `count` items as fields of their own, which are empty if there are fewer.
static inline struct fields fields_take(struct fields *fields, uint64_t count, size_t item_bytes)
{
	struct fields part = {.is_swapped = fields->is_swapped};
	uint64_t size_bytes;
	part.has_failed = __builtin_mul_overflow(count, item_bytes, &size_bytes) ||
			  !cursor_slice(&fields->in, size_bytes, &part.in);
	fields->has_failed |= part.has_failed;
	return part;
}

/// A terminated string, or "". It points into the fields' bytes.
static inline const char *fields_string(struct fields *fields)
{
	const char *text = "";
	fields->has_failed |= !cursor_string(&fields->in, &text);
	return text;
}

/// A string after its padded length, as the header's features have them.
static inline const char *fields_sized_string(struct fields *fields)
{
	struct fields text = fields_take(fields, fields_u32(fields), 1);
	return fields_string(&text);
}
