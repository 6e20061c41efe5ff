#include "profile/stack_codec.h"

#include <sys/param.h>

#include "profile/steps.h"

enum {
	STACKS_PER_CHUNK = 1 << 20,
	/// In the column of callees: the frame is in the column of new ones.
	NEW_CALLEE = 0,
};

/// In the column of parents. A larger value is PARENT_CUT plus the distance back to the parent.
enum {
	PARENT_ROOT,
	PARENT_CUT,
};

/// What a stack's frame is predicted from: 0 without a parent, else the parent's frame plus one.
static uint32_t context_of(const struct profile *profile, struct stack_id parent)
{
	return stack_is_base(parent) ? 0 : profile->stacks.items[parent.index].frame.index + 1;
}

static void add_columns(struct chunk_builder *builder, enum chunk_type type, size_t row_count,
			struct buffer *columns, size_t column_count)
{
	chunk_begin(builder, type, row_count);
	for (size_t tag = 0; tag < column_count; tag++) {
		chunk_add_column(builder, tag, CONTENT_TEXT, &columns[tag]);
		buffer_release(&columns[tag]);
	}
	chunk_end(builder);
}

static uint64_t encode_parent(struct stack_id parent, size_t index)
{
	if (stack_is_base(parent))
		return parent.index == STACK_CUT.index ? PARENT_CUT : PARENT_ROOT;
	return PARENT_CUT + (index - parent.index);
}

static void encode_stack(struct stack_encoder *encoder, const struct profile *profile, size_t index,
			 struct buffer *columns)
{
	struct stack stack = profile->stacks.items[index];
	buffer_varint(&columns[STACK_COLUMN_PARENTS], encode_parent(stack.parent, index));

	uint32_t context = context_of(profile, stack.parent);
	uint64_t key = index_pair(context, stack.frame.index);
	uint32_t position = index_map_get(&encoder->positions, key);
	if (position != NO_INDEX) {
		buffer_varint(&columns[STACK_COLUMN_CALLEES], position + 1);
		return;
	}
	index_map_put(&encoder->positions, key, encoder->callee_counts.items[context]++);
	buffer_varint(&columns[STACK_COLUMN_CALLEES], NEW_CALLEE);
	column_put_newest(&columns[STACK_COLUMN_NEW_CALLEES], stack.frame.index,
			  &encoder->highest_callee);
}

void stack_encoder_drain(struct stack_encoder *encoder, const struct profile *profile,
			 struct chunk_builder *builder)
{
	while (encoder->callee_counts.count <= profile->frames.count)
		VEC_PUSH(&encoder->callee_counts, 0);
	while (encoder->written < profile->stacks.count) {
		size_t count = MIN(profile->stacks.count - encoder->written, STACKS_PER_CHUNK);
		struct buffer columns[STACK_COLUMN_COUNT] = {0};
		for (size_t i = 0; i < count; i++)
			encode_stack(encoder, profile, encoder->written++, columns);
		add_columns(builder, CHUNK_STACKS, count, columns, STACK_COLUMN_COUNT);
	}
}

void stack_encoder_release(struct stack_encoder *encoder)
{
	index_map_release(&encoder->positions);
	vec_release(&encoder->callee_counts);
}

static bool decode_parent(struct cursor *column, size_t index, struct stack_id *out)
{
	uint64_t code;
	if (!cursor_varint(column, &code) || code > PARENT_CUT + index)
		return false;
	if (code > PARENT_CUT)
		out->index = index - (code - PARENT_CUT);
	else
		*out = code == PARENT_CUT ? STACK_CUT : STACK_ROOT;
	return true;
}

static bool decode_stack(struct stack_decoder *decoder, struct cursor *columns,
			 const struct profile *profile, struct stack *out)
{
	uint64_t code;
	if (!decode_parent(&columns[STACK_COLUMN_PARENTS], profile->stacks.count, &out->parent) ||
	    !cursor_varint(&columns[STACK_COLUMN_CALLEES], &code))
		return false;
	frame_id_list *callees = &decoder->callees.items[context_of(profile, out->parent)];
	if (code > callees->count)
		return false;
	if (code != NEW_CALLEE) {
		out->frame = callees->items[code - 1];
		return true;
	}
	if (!column_take_newest(&columns[STACK_COLUMN_NEW_CALLEES], &decoder->highest_callee,
				&out->frame.index) ||
	    out->frame.index >= profile->frames.count)
		return false;
	VEC_PUSH(callees, out->frame);
	return true;
}

bool stack_decoder_read(struct stack_decoder *decoder, struct chunk_table *table,
			struct profile *profile)
{
	if (table->row_count > MAX_STACKS - profile->stacks.count)
		return false;
	while (decoder->callees.count <= profile->frames.count)
		VEC_PUSH(&decoder->callees, (frame_id_list){0});
	for (uint64_t i = 0; i < table->row_count; i++) {
		struct stack stack;
		if (!decode_stack(decoder, table->columns, profile, &stack))
			return false;
		VEC_PUSH(&profile->stacks, stack);
	}
	return true;
}

void stack_decoder_release(struct stack_decoder *decoder)
{
	VEC_FOREACH(callees, &decoder->callees)
		vec_release(callees);
	vec_release(&decoder->callees);
}

static void encode_weights(const struct weight *weights, size_t count,
			   struct chunk_builder *builder)
{
	struct buffer columns[WEIGHT_COLUMN_COUNT] = {0};
	struct weight last = {0};
	for (size_t i = 0; i < count; last = weights[i++]) {
		const struct weight *weight = &weights[i];
		buffer_varint(&columns[WEIGHT_COLUMN_METRICS], weight->metric.index);
		column_put_step(&columns[WEIGHT_COLUMN_THREADS], weight->thread.index,
				last.thread.index);
		column_put_step(&columns[WEIGHT_COLUMN_STACKS], weight->stack.index,
				last.stack.index);
		buffer_varint(&columns[WEIGHT_COLUMN_SAMPLES], weight->samples);
		buffer_varint(&columns[WEIGHT_COLUMN_VALUES], weight->value);
	}
	add_columns(builder, CHUNK_WEIGHTS, count, columns, WEIGHT_COLUMN_COUNT);
}

void weights_drain(weight_list *weights, struct chunk_builder *builder)
{
	weight_list_compact(weights);
	for (size_t done = 0; done < weights->count; done += MAX_WEIGHTS_PER_CHUNK)
		encode_weights(weights->items + done,
			       MIN(weights->count - done, MAX_WEIGHTS_PER_CHUNK), builder);
	weights->count = 0;
}

/// Turns the previous weight of the chunk into the next.
static bool decode_weight(struct cursor *columns, const struct profile *profile,
			  struct weight *weight)
{
	uint64_t metric;
	if (!cursor_varint(&columns[WEIGHT_COLUMN_METRICS], &metric) ||
	    metric >= profile->metrics.count)
		return false;
	weight->metric.index = metric;
	return column_take_step(&columns[WEIGHT_COLUMN_THREADS], &weight->thread.index) &&
	       column_take_step(&columns[WEIGHT_COLUMN_STACKS], &weight->stack.index) &&
	       cursor_varint(&columns[WEIGHT_COLUMN_SAMPLES], &weight->samples) &&
	       cursor_varint(&columns[WEIGHT_COLUMN_VALUES], &weight->value) &&
	       weight->thread.index < profile->threads.count &&
	       weight->stack.index < profile->stacks.count;
}

static bool add_to_sum(uint64_t *sum, uint64_t amount)
{
	if (amount > MAX_WEIGHT_SUM - *sum)
		return false;
	*sum += amount;
	return true;
}

bool weight_decoder_read(struct weight_decoder *decoder, struct chunk_table *table,
			 const struct profile *profile)
{
	decoder->weights.count = 0;
	if (table->row_count > MAX_WEIGHTS_PER_CHUNK)
		return false;
	struct weight weight = {0};
	for (uint64_t i = 0; i < table->row_count; i++) {
		if (!decode_weight(table->columns, profile, &weight) ||
		    !add_to_sum(&decoder->sum, weight.samples) ||
		    !add_to_sum(&decoder->sum, weight.value))
			return false;
		VEC_PUSH(&decoder->weights, weight);
	}
	return true;
}

void weight_decoder_release(struct weight_decoder *decoder)
{
	vec_release(&decoder->weights);
}
