#include "formats/import/callgrind_costs.h"

#include <xxhash.h>

#include "base/text.h"
#include "formats/import/signed_weights.h"

/// Valgrind's name for what it does not know.
#define UNKNOWN_NAME "???"
/// In place of the one routine with some name: there are several.
#define AMBIGUOUS (NO_INDEX - 1)

static uint32_t key_table_intern(struct key_table *table, const void *key, size_t size)
{
	// Keys whose hashes collide take successive ones.
	for (uint64_t hash = XXH3_64bits(key, size);; hash++) {
		uint32_t index = index_map_get(&table->by_hash, hash);
		if (index == NO_INDEX) {
			index = table->by_hash.count;
			index_map_put(&table->by_hash, hash, index);
			memcpy(buffer_extend(&table->keys, size), key, size);
			return index;
		}
		if (memcmp(table->keys.bytes + index * size, key, size) == 0)
			return index;
	}
}

static void key_table_release(struct key_table *table)
{
	buffer_release(&table->keys);
	index_map_release(&table->by_hash);
}

uint32_t callgrind_routine(struct callgrind_costs *costs, struct routine_key key)
{
	uint32_t index = key_table_intern(&costs->routine_keys, &key, sizeof(key));
	if (index == costs->routines.count)
		VEC_PUSH(&costs->routines, (struct routine){0});
	return index;
}

uint32_t callgrind_place(struct callgrind_costs *costs, struct place_key key)
{
	return key_table_intern(&costs->places, &key, sizeof(key));
}

uint32_t callgrind_row(struct callgrind_costs *costs, struct row_key key)
{
	return key_table_intern(&costs->rows, &key, sizeof(key));
}

bool signed_column_add(signed_column *column, uint32_t row, int64_t value)
{
	while (column->count <= row)
		VEC_PUSH(column, 0);
	const int64_t limit = MAX_WEIGHT_SUM;
	int64_t sum;
	if (__builtin_add_overflow(column->items[row], value, &sum) || sum > limit || sum < -limit)
		return false;
	column->items[row] = sum;
	return true;
}

static const char *known_name(const struct callgrind_costs *costs, uint32_t index)
{
	const char *name = costs->names.strings.items[index];
	return strcmp(name, UNKNOWN_NAME) == 0 ? "" : name;
}

static void offer(struct index_map *candidates, uint64_t key, uint32_t routine)
{
	index_map_put(candidates, key,
		      index_map_get(candidates, key) == NO_INDEX ? routine : AMBIGUOUS);
}

/// By routine: the one that it stands for. pprof names no callee's object, and old versions of
/// Xdebug no callee's file, so a callee without a block is the one function of its name that has
/// one. The caller frees the result.
static uint32_t *resolve_callees(struct callgrind_costs *costs)
{
	const struct routine_key *keys = (const void *)costs->routine_keys.keys.bytes;
	AUTO(index_map_release) struct index_map candidates = {0};
	for (uint32_t i = 0; i < costs->routines.count; i++) {
		if (costs->routines.items[i].is_defined) {
			offer(&candidates, index_pair(keys[i].file, keys[i].name), i);
			offer(&candidates, index_pair(NO_INDEX, keys[i].name), i);
		}
	}
	uint32_t *resolved = indices_new(costs->routines.count);
	for (uint32_t i = 0; i < costs->routines.count; i++) {
		uint32_t found = index_map_get(&candidates, index_pair(keys[i].file, keys[i].name));
		if (found == NO_INDEX)
			found = index_map_get(&candidates, index_pair(NO_INDEX, keys[i].name));
		resolved[i] = costs->routines.items[i].is_defined || found >= AMBIGUOUS ? i : found;
	}
	return resolved;
}

static bool is_address(const char *name)
{
	if (!text_starts_with(name, "0x"))
		return false;
	// A quote begins the depth of recursion or the callers.
	char after = name[2 + strspn(name + 2, "0123456789abcdefABCDEF")];
	return after == '\0' || after == '\'';
}

static struct function_id define_function(const struct callgrind_costs *costs,
					  struct import *import, uint32_t index)
{
	struct routine_key key =
		((const struct routine_key *)costs->routine_keys.keys.bytes)[index];
	const struct routine *routine = &costs->routines.items[index];
	const char *given = known_name(costs, key.name);
	const char *symbol = *given ? given : UNKNOWN_NAME;
	AUTO(memory_release) char *name = import_demangle(symbol);
	struct function_id id = profile_intern_function(
		&import->profile,
		(struct function){
			.module = import_module(import, known_name(costs, key.object), NULL),
			.symbol = symbol,
			.name = name,
			.file = known_name(costs, key.file),
			.line = routine->entry_line ? routine->entry_line : routine->first_line,
		});
	if (!*given || is_address(given))
		profile_set_function_number(&import->profile, id, FACT_UNRESOLVED, 1);
	return id;
}

/// Each place becomes the site with its index.
static void define_sites(struct callgrind_costs *costs, struct import *import)
{
	struct profile *profile = &import->profile;
	AUTO(memory_release) uint32_t *resolved = resolve_callees(costs);
	AUTO(memory_release) uint32_t *functions = indices_new(costs->routines.count);
	const struct place_key *places = (const void *)costs->places.keys.bytes;
	struct code_site site = {0};
	VEC_RESERVE(&profile->sites, costs->places.by_hash.count);
	for (size_t i = 0; i < costs->places.by_hash.count; i++) {
		const struct place_key *place = &places[i];
		uint32_t routine = resolved[place->routine];
		if (functions[routine] == NO_INDEX)
			functions[routine] = define_function(costs, import, routine).index;
		struct frame frame = {
			{functions[routine]}, known_name(costs, place->file), place->line, false};
		if (routine != place->routine)
			frame.file = profile->functions.items[frame.function.index].file;
		if (i == 0 || place->routine != place[-1].routine ||
		    place->file != place[-1].file || place->line != place[-1].line)
			site.frame = profile_intern_frame(profile, frame);
		site.address = place->address;
		VEC_PUSH(&profile->sites, site);
	}
}

static void add_column(const struct callgrind_costs *costs, struct import *import,
		       const signed_column *column, struct metric_id metric, bool is_signed)
{
	const struct row_key *rows = (const void *)costs->rows.keys.bytes;
	for (size_t i = 0; i < column->count; i++) {
		int64_t value = column->items[i];
		struct cost cost = {{rows[i].thread},
				    {rows[i].place},
				    {rows[i].callee},
				    metric,
				    (uint64_t)llabs(value)};
		cost.metric.index += value < 0;
		// Even a call that was not counted is an edge.
		bool is_edge = metric.index == COST_CALLS.index && cost_is_of_call(&cost);
		if (value > 0 || (value < 0 && is_signed) || is_edge)
			import_add_cost(import, cost);
	}
}

void callgrind_costs_finish(struct callgrind_costs *costs, struct import *import)
{
	define_sites(costs, import);
	const struct row_key *rows = (const void *)costs->rows.keys.bytes;
	size_t metric_count = import->profile.metrics.count;
	bool is_signed[MAX_METRICS] = {0};
	for (size_t metric = 0; metric < metric_count; metric++)
		for (size_t i = 0; i < costs->values[metric].count; i++)
			is_signed[metric] |=
				costs->values[metric].items[i] < 0 && rows[i].callee == NO_INDEX;
	uint32_t ids[MAX_METRICS];
	if (!signed_metrics_split(import, is_signed, ids))
		return;
	add_column(costs, import, &costs->calls, COST_CALLS, false);
	for (size_t i = 0; i < metric_count; i++)
		add_column(costs, import, &costs->values[i], (struct metric_id){ids[i]},
			   is_signed[i]);
}

void callgrind_costs_release(struct callgrind_costs *costs)
{
	string_table_release(&costs->names);
	key_table_release(&costs->routine_keys);
	vec_release(&costs->routines);
	key_table_release(&costs->places);
	key_table_release(&costs->rows);
	vec_release(&costs->calls);
	for (size_t i = 0; i < MAX_METRICS; i++)
		vec_release(&costs->values[i]);
}
