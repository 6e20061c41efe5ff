#include "formats/import/callgrind_costs.h"

#include <xxhash.h>

#include "base/text.h"
#include "formats/import/signed_weights.h"

/// Valgrind's name for what it does not know.
#define UNKNOWN_NAME "???"
/// In place of the one routine with some name: there are several.
#define AMBIGUOUS (NO_INDEX - 1)

/// Finds a key, which must have no padding, among those of an array that a map knows. If it is not
/// there, the map is told that it will be at `count`, and that is returned.
static uint32_t find_key(struct index_map *map, const void *keys, size_t count, const void *key,
			 size_t size)
{
	// Keys whose hashes collide take successive ones.
	for (uint64_t hash = XXH3_64bits(key, size);; hash++) {
		uint32_t index = index_map_get(map, hash);
		if (index == NO_INDEX) {
			index_map_put(map, hash, count);
			return count;
		}
		if (memcmp((const char *)keys + index * size, key, size) == 0)
			return index;
	}
}

uint32_t callgrind_routine(struct callgrind_costs *costs, struct routine_key key)
{
	uint32_t index = find_key(&costs->routine_by_hash, costs->routine_keys.items,
				  costs->routine_keys.count, &key, sizeof(key));
	if (index == costs->routines.count) {
		VEC_PUSH(&costs->routine_keys, key);
		VEC_PUSH(&costs->routines, (struct routine){0});
	}
	return index;
}

uint32_t callgrind_place(struct callgrind_costs *costs, struct place_key key)
{
	uint32_t index = find_key(&costs->routines.items[key.routine].place_by_hash,
				  costs->places.items, costs->places.count, &key, sizeof(key));
	if (index == costs->places.count) {
		VEC_PUSH(&costs->places, key);
		VEC_PUSH(&costs->first_rows, NO_INDEX);
	}
	return index;
}

uint32_t callgrind_row(struct callgrind_costs *costs, struct row_key key)
{
	uint32_t *first = &costs->first_rows.items[key.place];
	if (*first == NO_INDEX)
		*first = costs->rows.count;
	uint32_t index = *first;
	if (index < costs->rows.count &&
	    memcmp(&costs->rows.items[index], &key, sizeof(key)) != 0) {
		uint32_t routine = costs->places.items[key.place].routine;
		index = find_key(&costs->routines.items[routine].row_by_hash, costs->rows.items,
				 costs->rows.count, &key, sizeof(key));
	}
	if (index == costs->rows.count)
		VEC_PUSH(&costs->rows, key);
	return index;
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
	const struct routine_key *keys = costs->routine_keys.items;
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
	struct routine_key key = costs->routine_keys.items[index];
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
	const struct place_key *places = costs->places.items;
	struct code_site site = {0};
	VEC_RESERVE(&profile->sites, costs->places.count);
	for (size_t i = 0; i < costs->places.count; i++) {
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

/// What a column of values has become.
struct column_use {
	uint32_t metric;
	bool is_signed;
};

static void add_value(const struct callgrind_costs *costs, struct import *import,
		      const signed_column *column, struct column_use use, size_t row)
{
	int64_t value = row < column->count ? column->items[row] : 0;
	const struct row_key *key = &costs->rows.items[row];
	// Even a call that was not counted is an edge.
	if (value > 0 || (value < 0 && use.is_signed) || use.metric == COST_CALLS.index)
		import_add_cost(import, (struct cost){{key->thread},
						      {key->place},
						      {key->callee},
						      {use.metric + (value < 0)},
						      (uint64_t)llabs(value)});
}

/// Nothing is looked up any more, and the profile can use the memory.
static void release_maps(struct callgrind_costs *costs)
{
	VEC_FOREACH(routine, &costs->routines) {
		index_map_release(&routine->place_by_hash);
		index_map_release(&routine->row_by_hash);
	}
}

static bool has_counted_call(const struct callgrind_costs *costs)
{
	VEC_FOREACH(calls, &costs->calls)
		if (*calls != 0)
			return true;
	return false;
}

void callgrind_costs_finish(struct callgrind_costs *costs, struct import *import)
{
	release_maps(costs);
	if (has_counted_call(costs))
		profile_set_count(&import->profile, FACT_COUNTS_CALLS, 1);
	define_sites(costs, import);
	const struct row_key *rows = costs->rows.items;
	size_t metric_count = import->profile.metrics.count;
	bool is_signed[MAX_METRICS] = {0};
	for (size_t metric = 0; metric < metric_count; metric++)
		for (size_t i = 0; i < costs->values[metric].count; i++)
			is_signed[metric] |=
				costs->values[metric].items[i] < 0 && rows[i].callee == NO_INDEX;
	uint32_t ids[MAX_METRICS];
	if (!signed_metrics_split(import, is_signed, ids))
		return;

	// They are summed soonest with a function's own costs in a run, and a call's together.
	for (size_t metric = 0; metric < metric_count; metric++)
		for (size_t i = 0; i < costs->values[metric].count; i++)
			if (rows[i].callee == NO_INDEX)
				add_value(costs, import, &costs->values[metric],
					  (struct column_use){ids[metric], is_signed[metric]}, i);
	for (size_t i = 0; i < costs->rows.count; i++) {
		if (rows[i].callee == NO_INDEX)
			continue;
		add_value(costs, import, &costs->calls,
			  (struct column_use){COST_CALLS.index, false}, i);
		for (size_t metric = 0; metric < metric_count; metric++)
			add_value(costs, import, &costs->values[metric],
				  (struct column_use){ids[metric], is_signed[metric]}, i);
	}
}

void callgrind_costs_release(struct callgrind_costs *costs)
{
	release_maps(costs);
	string_table_release(&costs->names);
	vec_release(&costs->routine_keys);
	index_map_release(&costs->routine_by_hash);
	vec_release(&costs->routines);
	vec_release(&costs->places);
	vec_release(&costs->first_rows);
	vec_release(&costs->rows);
	vec_release(&costs->calls);
	for (size_t i = 0; i < MAX_METRICS; i++)
		vec_release(&costs->values[i]);
}
