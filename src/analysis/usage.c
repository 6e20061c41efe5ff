#include "analysis/usage.h"

// A stack "counts" if it has a key that none of the stacks below it has. A weight belongs to the
// total of exactly the counting stacks on its way down, so only these are visited, and each of them
// once for a table.

enum {
	WORD_BITS = 64
};

struct usage_adder {
	const struct profile *profile;
	/// The stacks in the order of a walk down their tree.
	uint32_t *walk;
	/// By stack: how many stacks are built on it, itself included.
	uint32_t *sizes;

	/// By stack.
	uint32_t *keys;
	/// By stack: the nearest that counts, from itself down; or NO_INDEX.
	uint32_t *counting;

	/// By key. Like the next two, it is clear between tables.
	uint32_t *rows;
	/// By stack: what it has yet to pass down.
	struct amount *pending;
	/// A bit for each stack that has something pending.
	uint64_t *reached;
	size_t reached_words;
};

static uint32_t add_row(struct usage_table *table, uint32_t key)
{
	VEC_PUSH(&table->keys, key);
	for (size_t i = 0; i < table->metric_count; i++)
		VEC_PUSH(&table->cells, (struct usage){0});
	return table->keys.count - 1;
}

uint32_t usage_table_row(struct usage_table *table, struct index_map *rows, uint32_t key)
{
	uint32_t row = index_map_get(rows, key);
	if (row == NO_INDEX) {
		row = add_row(table, key);
		index_map_put(rows, key, row);
	}
	return row;
}

void usage_table_release(struct usage_table *table)
{
	vec_release(&table->keys);
	vec_release(&table->cells);
}

static void plan_walk(struct usage_adder *adder)
{
	const struct stack *stacks = adder->profile->stacks.items;
	size_t count = adder->profile->stacks.count;
	for (size_t i = count; i-- > 0;) {
		adder->sizes[i]++;
		if (!stack_is_base(stacks[i].parent))
			adder->sizes[stacks[i].parent.index] += adder->sizes[i];
	}

	// By stack: where its next child goes. The keys' array is not in use yet.
	uint32_t *next_free = adder->keys;
	uint32_t next_root = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct stack_id parent = stacks[i].parent;
		uint32_t *position = stack_is_base(parent) ? &next_root : &next_free[parent.index];
		adder->walk[*position] = i;
		next_free[i] = *position + 1;
		*position += adder->sizes[i];
	}
}

struct usage_adder *usage_adder_new(const struct profile *profile)
{
	size_t count = profile->stacks.count;
	struct usage_adder *adder = memory_new(1, sizeof(*adder));
	adder->profile = profile;
	adder->walk = memory_new(count, sizeof(*adder->walk));
	adder->sizes = memory_new(count, sizeof(*adder->sizes));
	adder->keys = memory_new(count, sizeof(*adder->keys));
	adder->counting = memory_new(count, sizeof(*adder->counting));
	adder->pending = memory_new(count, sizeof(*adder->pending));
	adder->reached_words = count / WORD_BITS + 1;
	adder->reached = memory_new(adder->reached_words, sizeof(*adder->reached));
	plan_walk(adder);
	return adder;
}

static uint32_t counting_below(const struct usage_adder *adder, uint32_t stack)
{
	struct stack_id parent = adder->profile->stacks.items[stack].parent;
	return stack_is_base(parent) ? NO_INDEX : adder->counting[parent.index];
}

void usage_adder_set_keys(struct usage_adder *adder, stack_key_function *key_of,
			  const void *context, size_t key_count)
{
	free(adder->rows);
	adder->rows = indices_new(key_count);
	size_t count = adder->profile->stacks.count;
	for (size_t i = 0; i < count; i++)
		adder->keys[i] = key_of(context, adder->profile->stacks.items[i]);

	// By key: where in the walk the last counting stack with that key ends.
	AUTO(memory_release) uint32_t *ends = memory_new(key_count, sizeof(*ends));
	for (uint32_t position = 0; position < count; position++) {
		uint32_t stack = adder->walk[position];
		uint32_t key = adder->keys[stack];
		if (key != NO_INDEX && position >= ends[key]) {
			ends[key] = position + adder->sizes[stack];
			adder->counting[stack] = stack;
		} else {
			adder->counting[stack] = counting_below(adder, stack);
		}
	}
}

static struct usage *find_usage(struct usage_adder *adder, struct usage_table *table, uint32_t key,
				struct metric_id metric)
{
	if (adder->rows[key] == NO_INDEX)
		adder->rows[key] = add_row(table, key);
	return usage_at(table, adder->rows[key], metric);
}

static void add_pending(struct usage_adder *adder, uint32_t stack, struct amount amount)
{
	if (stack == NO_INDEX)
		return;
	amount_add(&adder->pending[stack], amount);
	adder->reached[stack / WORD_BITS] |= UINT64_C(1) << stack % WORD_BITS;
}

static void add_weight(struct usage_adder *adder, struct usage_table *table,
		       const struct weight *weight)
{
	uint32_t key = adder->keys[weight->stack.index];
	if (key != NO_INDEX)
		amount_add(&find_usage(adder, table, key, weight->metric)->self,
			   weight_amount(weight));
	add_pending(adder, adder->counting[weight->stack.index], weight_amount(weight));
}

/// Takes the stacks by falling id, which puts each before those below it.
static void pass_down(struct usage_adder *adder, struct usage_table *table, struct metric_id metric)
{
	for (size_t word = adder->reached_words; word-- > 0;) {
		while (adder->reached[word]) {
			unsigned bit = WORD_BITS - 1 - __builtin_clzl(adder->reached[word]);
			adder->reached[word] ^= UINT64_C(1) << bit;
			uint32_t stack = word * WORD_BITS + bit;
			struct amount amount = adder->pending[stack];
			adder->pending[stack] = (struct amount){0};
			amount_add(&find_usage(adder, table, adder->keys[stack], metric)->total,
				   amount);
			add_pending(adder, counting_below(adder, stack), amount);
		}
	}
}

struct usage_table usage_adder_table(struct usage_adder *adder, const struct weight *weights,
				     size_t count)
{
	struct usage_table table = {.metric_count = adder->profile->metrics.count};
	for (uint32_t metric = 0; metric < table.metric_count; metric++) {
		for (size_t i = 0; i < count; i++)
			if (weights[i].metric.index == metric)
				add_weight(adder, &table, &weights[i]);
		pass_down(adder, &table, (struct metric_id){metric});
	}
	VEC_FOREACH(key, &table.keys)
		adder->rows[*key] = NO_INDEX;
	return table;
}

void usage_adder_free(struct usage_adder *adder)
{
	free(adder->walk);
	free(adder->sizes);
	free(adder->keys);
	free(adder->counting);
	free(adder->rows);
	free(adder->pending);
	free(adder->reached);
	free(adder);
}

static uint32_t function_of(const void *context, struct stack stack)
{
	const struct profile *profile = context;
	return profile->frames.items[stack.frame.index].function.index;
}

struct usage_table usage_by_function(const struct profile *profile, const weight_list *weights)
{
	AUTO(usage_adder_release) struct usage_adder *adder = usage_adder_new(profile);
	usage_adder_set_keys(adder, function_of, profile, profile->functions.count);
	return usage_adder_table(adder, weights->items, weights->count);
}
