/// Ids as steps from an earlier one, which are small and repeat where the ids do neither.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/// Twice the step forwards, or one less than twice the step back.
static inline uint64_t step_code(uint32_t id, uint32_t from)
{
	return id >= from ? 2 * (uint64_t)(id - from) : 2 * (uint64_t)(from - id) - 1;
}

static inline void column_put_step(struct buffer *column, uint32_t id, uint32_t from)
{
	buffer_varint(column, step_code(id, from));
}

/// Moves *id by the next step.
MUST_CHECK static inline bool column_take_step(struct cursor *column, uint32_t *id)
{
	uint64_t code;
	if (!cursor_varint(column, &code))
		return false;
	bool back = code % 2;
	uint64_t distance = code / 2 + back;
	if (distance > (back ? *id : UINT32_MAX - *id))
		return false;
	*id = back ? *id - distance : *id + distance;
	return true;
}

/// For ids that are often the next one never used: steps from the highest so far.
static inline void column_put_newest(struct buffer *column, uint32_t id, uint32_t *highest)
{
	column_put_step(column, id, *highest);
	if (id > *highest)
		*highest = id;
}

MUST_CHECK static inline bool column_take_newest(struct cursor *column, uint32_t *highest,
						 uint32_t *out)
{
	*out = *highest;
	if (!column_take_step(column, out))
		return false;
	if (*out > *highest)
		*highest = *out;
	return true;
}
