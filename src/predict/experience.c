#include "predict/experience.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

uint64_t experience_key(const char *symbol)
{
	return XXH3_64bits(symbol, strlen(symbol));
}

void experience_release(struct experience *experience)
{
	VEC_FOREACH(run, &experience->runs)
		vec_release(run);
	vec_release(&experience->runs);
}

/// The rows that have one name.
struct namesakes {
	size_t count;
	/// The sum of theirs.
	uint64_t fingerprint;
	double predicted;
	/// Summed over the runs that are recalled.
	double measured;
};

struct name_index {
	struct index_map by_key;
	VEC(struct namesakes) names;
};

static void name_index_release(struct name_index *index)
{
	index_map_release(&index->by_key);
	vec_release(&index->names);
}

static struct namesakes *find_name(const struct name_index *index, uint64_t key)
{
	uint32_t name = index_map_get(&index->by_key, key);
	return name == NO_INDEX ? NULL : &index->names.items[name];
}

static struct name_index index_names(const struct prediction *rows)
{
	struct name_index index = {0};
	VEC_FOREACH(function, &rows->functions) {
		uint64_t key = experience_key(function->symbol);
		if (!find_name(&index, key)) {
			index_map_put(&index.by_key, key, index.names.count);
			VEC_PUSH(&index.names, (struct namesakes){0});
		}
		struct namesakes *name = find_name(&index, key);
		name->count++;
		name->fingerprint += function->fingerprint;
		name->predicted += function->share;
	}
	return index;
}

/// Maps a fingerprint to the only item that has it, or else to this.
#define SEVERAL (NO_INDEX - 1)

static void note_fingerprint(struct index_map *owners, uint64_t fingerprint, uint32_t item)
{
	if (fingerprint != 0)
		index_map_put(owners, fingerprint,
			      index_map_get(owners, fingerprint) == NO_INDEX ? item : SEVERAL);
}

/// A function was renamed if its name is gone, and its code is that of one function with a new name
/// and of no other that is gone.
static void match_renamed(const struct name_index *index, const remembered_run *run,
			  uint32_t *matches)
{
	AUTO(memory_release) bool *is_known = memory_new(index->names.count, sizeof(bool));
	AUTO(index_map_release) struct index_map gone = {0};
	for (uint32_t i = 0; i < run->count; i++)
		if (matches[i] == NO_INDEX)
			note_fingerprint(&gone, run->items[i].fingerprint, i);
		else
			is_known[matches[i]] = true;
	AUTO(index_map_release) struct index_map arrived = {0};
	for (uint32_t name = 0; name < index->names.count; name++)
		if (!is_known[name])
			note_fingerprint(&arrived, index->names.items[name].fingerprint, name);

	for (uint32_t i = 0; i < run->count; i++) {
		uint32_t name = index_map_get(&arrived, run->items[i].fingerprint);
		if (name != SEVERAL && index_map_get(&gone, run->items[i].fingerprint) == i)
			matches[i] = name;
	}
}

/// For each function of the run: its place in index->names, or NO_INDEX. The caller frees the
/// result.
static uint32_t *match_run(const struct name_index *index, const remembered_run *run)
{
	uint32_t *matches = indices_new(run->count);
	for (size_t i = 0; i < run->count; i++)
		matches[i] = index_map_get(&index->by_key, run->items[i].key);
	match_renamed(index, run, matches);
	return matches;
}

/// The two have most of their functions in common. That both have a main shows nothing.
static bool is_same_program(const struct name_index *index, const remembered_run *run,
			    const uint32_t *matches)
{
	uint64_t main_key = experience_key("main");
	size_t here = index->names.count - (find_name(index, main_key) != NULL);
	size_t there = 0;
	size_t common = 0;
	for (size_t i = 0; i < run->count; i++)
		if (run->items[i].key != main_key) {
			there++;
			common += matches[i] != NO_INDEX;
		}
	return 2 * common > here && 2 * common > there;
}

size_t experience_recall(const struct experience *experience, struct prediction *rows)
{
	if (experience->runs.count == 0)
		return 0;
	AUTO(name_index_release) struct name_index index = index_names(rows);
	size_t run_count = 0;
	// The model's own guess counts as one run: the next input may be like none of the others.
	double total = 1;
	VEC_FOREACH(run, &experience->runs) {
		AUTO(memory_release) uint32_t *matches = match_run(&index, run);
		if (!is_same_program(&index, run, matches))
			continue;
		run_count++;
		for (size_t i = 0; i < run->count; i++)
			if (matches[i] != NO_INDEX) {
				assert(matches[i] < index.names.count && index.names.items);
				index.names.items[matches[i]].measured += run->items[i].share;
				total += run->items[i].share;
			}
	}
	for (size_t row = 0; run_count > 0 && row < rows->functions.count; row++) {
		struct predicted_function *function = &rows->functions.items[row];
		const struct namesakes *name = find_name(&index, experience_key(function->symbol));
		double part = name->predicted > 0 ? function->share / name->predicted
						  : 1 / (double)name->count;
		function->recalled_share = part * name->measured / (double)run_count;
		function->share = (function->share + part * name->measured) / total;
	}
	return run_count;
}
