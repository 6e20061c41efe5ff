#include "predict/experience.h"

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
		name->predicted += function->share;
	}
	return index;
}

/// The two have most of their names in common. That both have a main shows nothing.
static bool is_same_program(const struct name_index *index, const remembered_run *run)
{
	uint64_t main_key = experience_key("main");
	size_t here = index->names.count - (find_name(index, main_key) != NULL);
	size_t there = 0;
	size_t common = 0;
	VEC_FOREACH(function, run)
		if (function->key != main_key) {
			there++;
			common += find_name(index, function->key) != NULL;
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
		if (!is_same_program(&index, run))
			continue;
		run_count++;
		VEC_FOREACH(function, run) {
			struct namesakes *name = find_name(&index, function->key);
			if (name) {
				name->measured += function->share;
				total += function->share;
			}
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
