#include "profile/cost_codec.h"

#include <sys/param.h>

#include "profile/steps.h"

enum {
	SITES_PER_CHUNK = 1 << 16,
	/// In the column of values: the same as in the row before. Any other is the value plus one.
	SAME_VALUE = 0,
};

/// Each column has room for a whole chunk, so that rows are written without checks.
struct columns {
	struct buffer buffers[COLUMN_TAG_LIMIT];
};

static void columns_release(struct columns *columns)
{
	for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++)
		buffer_release(&columns->buffers[tag]);
}

static inline void put_varint(struct columns *columns, size_t tag, uint64_t value)
{
	struct buffer *column = &columns->buffers[tag];
	column->size = varint_encode(column->bytes + column->size, value) - column->bytes;
}

static void columns_begin(struct columns *columns, size_t column_count, size_t most_bytes)
{
	for (size_t tag = 0; tag < column_count; tag++) {
		columns->buffers[tag].size = 0;
		buffer_reserve(&columns->buffers[tag], most_bytes);
	}
}

static void columns_end(const struct columns *columns, enum chunk_type type, size_t row_count,
			struct chunk_builder *builder)
{
	chunk_begin(builder, type, row_count);
	for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++)
		chunk_add_column(builder, tag, CONTENT_PATTERNS, &columns->buffers[tag]);
	chunk_end(builder);
}

static uint64_t site_end(const struct code_site *site)
{
	return site->address + site->length;
}

void sites_encode(const struct profile *profile, size_t *written, struct chunk_builder *builder)
{
	AUTO(columns_release) struct columns columns = {0};
	while (*written < profile->sites.count) {
		size_t count = MIN(profile->sites.count - *written, SITES_PER_CHUNK);
		columns_begin(&columns, SITE_COLUMN_COUNT, count * MAX_INSTRUCTION_BYTES);
		struct buffer *code = &columns.buffers[SITE_COLUMN_CODE];
		const struct code_site *last = &(struct code_site){0};
		for (size_t i = 0; i < count; i++) {
			const struct code_site *site = &profile->sites.items[*written + i];
			put_varint(&columns, SITE_COLUMN_FRAMES,
				   step_code(site->frame.index, last->frame.index));
			put_varint(&columns, SITE_COLUMN_GAPS, site->address - site_end(last));
			put_varint(&columns, SITE_COLUMN_LENGTHS, site->length);
			memcpy(code->bytes + code->size, site->bytes, sizeof(site->bytes));
			code->size += site->length;
			last = site;
		}
		columns_end(&columns, CHUNK_SITES, count, builder);
		*written += count;
	}
}

/// Turns the previous site of the chunk into the next.
static bool decode_site(struct cursor *columns, const struct profile *profile,
			struct code_site *site)
{
	uint64_t gap;
	if (!cursor_varint(&columns[SITE_COLUMN_GAPS], &gap))
		return false;
	*site = (struct code_site){.address = site_end(site) + gap, .frame = site->frame};
	return column_take_step(&columns[SITE_COLUMN_FRAMES], &site->frame.index) &&
	       site->frame.index < profile->frames.count &&
	       cursor_u8(&columns[SITE_COLUMN_LENGTHS], &site->length) &&
	       site->length <= MAX_INSTRUCTION_BYTES &&
	       cursor_copy(&columns[SITE_COLUMN_CODE], site->length, site->bytes);
}

bool sites_decode(struct chunk_table *table, struct profile *profile)
{
	if (table->row_count > MAX_SITES - profile->sites.count)
		return false;
	struct code_site site = {0};
	for (uint64_t i = 0; i < table->row_count; i++) {
		if (!decode_site(table->columns, profile, &site))
			return false;
		VEC_PUSH(&profile->sites, site);
	}
	return true;
}

/// For an id that may be NO_INDEX, which becomes 0.
static uint32_t optional_code(uint32_t index)
{
	return index + 1;
}

void costs_encode(const struct cost *costs, size_t count, struct chunk_builder *builder)
{
	AUTO(columns_release) struct columns columns = {0};
	for (size_t done = 0; done < count; done += MAX_COSTS_PER_CHUNK) {
		size_t rows = MIN(count - done, MAX_COSTS_PER_CHUNK);
		columns_begin(&columns, COST_COLUMN_COUNT, rows * VARINT_MAX_BYTES);
		const struct cost *last = &(struct cost){0};
		for (const struct cost *cost = costs + done; cost < costs + done + rows;
		     last = cost++) {
			put_varint(&columns, COST_COLUMN_THREADS,
				   step_code(cost->thread.index, last->thread.index));
			put_varint(&columns, COST_COLUMN_SITES,
				   step_code(cost->site.index, last->site.index));
			put_varint(&columns, COST_COLUMN_CALLEES,
				   optional_code(cost->callee.index));
			put_varint(&columns, COST_COLUMN_METRICS,
				   optional_code(cost->metric.index));
			put_varint(&columns, COST_COLUMN_VALUES,
				   cost->value == last->value ? SAME_VALUE : cost->value + 1);
		}
		columns_end(&columns, CHUNK_COSTS, rows, builder);
	}
}

static bool take_optional(struct cursor *column, size_t defined, uint32_t *out)
{
	uint64_t code;
	if (!cursor_varint(column, &code) || code > defined)
		return false;
	*out = (uint32_t)code - 1;
	return true;
}

/// Turns the previous cost of the chunk into the next.
static bool decode_cost(struct cursor *columns, const struct profile *profile, struct cost *cost)
{
	uint64_t value;
	if (!cursor_varint(&columns[COST_COLUMN_VALUES], &value))
		return false;
	if (value != SAME_VALUE)
		cost->value = value - 1;
	return column_take_step(&columns[COST_COLUMN_THREADS], &cost->thread.index) &&
	       column_take_step(&columns[COST_COLUMN_SITES], &cost->site.index) &&
	       take_optional(&columns[COST_COLUMN_CALLEES], profile->sites.count,
			     &cost->callee.index) &&
	       take_optional(&columns[COST_COLUMN_METRICS], profile->metrics.count,
			     &cost->metric.index) &&
	       cost->thread.index < profile->threads.count &&
	       cost->site.index < profile->sites.count &&
	       (cost_is_of_call(cost) || cost->metric.index != COST_CALLS.index);
}

bool cost_decoder_read(struct cost_decoder *decoder, struct chunk_table *table,
		       const struct profile *profile)
{
	decoder->costs.count = 0;
	if (table->row_count > MAX_COSTS_PER_CHUNK)
		return false;
	struct cost cost = {0};
	for (uint64_t i = 0; i < table->row_count; i++) {
		if (!decode_cost(table->columns, profile, &cost) ||
		    cost.value > MAX_WEIGHT_SUM - decoder->sum)
			return false;
		decoder->sum += cost.value;
		VEC_PUSH(&decoder->costs, cost);
	}
	return true;
}

void cost_decoder_release(struct cost_decoder *decoder)
{
	vec_release(&decoder->costs);
}
