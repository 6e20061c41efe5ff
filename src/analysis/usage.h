/// Adds up weights by a key that each stack has: its innermost function, module, line or caller.
/// Time and memory follow the number of stacks, whatever their depth.
#pragma once

#include "profile/stacks.h"

struct amount {
	uint64_t samples;
	/// In the metric's unit.
	uint64_t value;
};

static inline void amount_add(struct amount *sum, struct amount part)
{
	sum->samples += part.samples;
	sum->value += part.value;
}

static inline struct amount weight_amount(const struct weight *weight)
{
	return (struct amount){weight->samples, weight->value};
}

struct usage {
	/// Of the stacks that have the key.
	struct amount self;
	/// Of those, and of all that are built on them. Each weight counts once, however often the
	/// key recurs in its stack.
	struct amount total;
};

/// A row for each key that has any weight, in no order. A zeroed table is empty.
struct usage_table {
	size_t metric_count;
	VEC(uint32_t) keys;
	/// [rows][metric_count]
	VEC(struct usage) cells;
};

static inline struct usage *usage_at(const struct usage_table *table, size_t row,
				     struct metric_id metric)
{
	return &table->cells.items[row * table->metric_count + metric.index];
}

/// Finds or adds the key's row. `rows` maps keys to rows, and grows with the table.
uint32_t usage_table_row(struct usage_table *table, struct index_map *rows, uint32_t key);
void usage_table_release(struct usage_table *table);

struct usage_adder;

/// Borrows the profile, whose stacks must not change any more.
struct usage_adder *usage_adder_new(const struct profile *profile);
/// Returns a key below the `key_count` that goes with it, or NO_INDEX for none.
typedef uint32_t stack_key_function(const void *context, struct stack stack);
/// Sets the keys for the tables that follow.
void usage_adder_set_keys(struct usage_adder *adder, stack_key_function *key_of,
			  const void *context, size_t key_count);
struct usage_table usage_adder_table(struct usage_adder *adder, const struct weight *weights,
				     size_t count);
void usage_adder_free(struct usage_adder *adder);
DEFINE_RELEASE(usage_adder, usage_adder_free)

/// One table, whose keys are the innermost functions.
struct usage_table usage_by_function(const struct profile *profile, const weight_list *weights);
