#include "analysis/comparison.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/statistics.h"
#include "profile/facts.h"
#include "profile/imported.h"

#define POOLED_NAME "[code without names]"

double change_ratio(const struct change *change)
{
	int64_t difference = change_difference(change);
	if (change->values[SIDE_OLD] == 0)
		return difference ? INFINITY : 0;
	return (double)difference / (double)change->values[SIDE_OLD];
}

bool change_is_noise(const struct change *change)
{
	return change->margin > 0 && fabs((double)change_difference(change)) <= change->margin;
}

/// Numbers of samples are taken for Poisson's. One more sample allows for their being whole.
static struct change change_of(const struct measurement sides[SIDE_COUNT], uint64_t old,
			       uint64_t new)
{
	double old_step = sides[SIDE_OLD].sample_value;
	double new_step = sides[SIDE_NEW].sample_value;
	double variance = (double)old * old_step + (double)new *new_step;
	return (struct change){{old, new},
			       NORMAL_95_PERCENT * sqrt(variance) + fmax(old_step, new_step)};
}

char *module_family(const struct module *module)
{
	const char *name = path_base_name(module->path);
	// perf's files of generated code are named after the process, which differs in each run.
	if (fnmatch("perf-[0-9]*.map", name, 0) == 0 || fnmatch("jitted-[0-9]*.so", name, 0) == 0)
		return string_copy("[generated]");
	const char *version = strstr(name, ".so.");
	return version ? string_copy_prefix(name, version - name + strlen(".so"))
		       : string_copy(name);
}

/// Modules that count as one.
struct family {
	/// NULL for a side that has none.
	const struct module *members[SIDE_COUNT];
};

struct matching {
	struct comparison *comparison;
	VEC(struct family) families;
	/// By module.
	uint32_t *family_of[SIDE_COUNT];
	/// Keys of a family and a symbol, and for each how many functions of each side have it.
	struct string_table symbols;
	VEC(struct namesakes { uint32_t counts[SIDE_COUNT]; }) namesakes;
	/// In the order of the comparison's functions.
	struct string_table rows;
};

static void matching_release(struct matching *matching)
{
	vec_release(&matching->families);
	for (int side = 0; side < SIDE_COUNT; side++)
		free(matching->family_of[side]);
	string_table_release(&matching->symbols);
	vec_release(&matching->namesakes);
	string_table_release(&matching->rows);
}

/// The one program that only this side has, or NO_INDEX.
static uint32_t find_lone_program(const struct matching *matching, enum side side)
{
	uint32_t found = NO_INDEX;
	for (uint32_t i = 0; i < matching->families.count; i++) {
		const struct family *family = &matching->families.items[i];
		if (family->members[!side] || !module_is_program(family->members[side]))
			continue;
		if (found != NO_INDEX)
			return NO_INDEX;
		found = i;
	}
	return found;
}

static void match_modules(struct matching *matching)
{
	AUTO(string_table_release) struct string_table names = {0};
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = matching->comparison->sides[side];
		matching->family_of[side] = indices_new(profile->modules.count);
		for (size_t i = 0; i < profile->modules.count; i++) {
			AUTO(memory_release) char *name = module_family(&profile->modules.items[i]);
			uint32_t index = string_table_intern(&names, name);
			if (index >= matching->families.count)
				VEC_PUSH(&matching->families, (struct family){0});
			matching->families.items[index].members[side] = &profile->modules.items[i];
			matching->family_of[side][i] = index;
		}
	}
	uint32_t old = find_lone_program(matching, SIDE_OLD);
	uint32_t new = find_lone_program(matching, SIDE_NEW);
	if (old == NO_INDEX || new == NO_INDEX)
		return;
	matching->families.items[new].members[SIDE_OLD] =
		matching->families.items[old].members[SIDE_OLD];
	for (size_t i = 0; i < matching->comparison->sides[SIDE_OLD]->modules.count; i++)
		if (matching->family_of[SIDE_OLD][i] == old)
			matching->family_of[SIDE_OLD][i] = new;
}

static uint32_t find_symbol(struct matching *matching, enum side side,
			    const struct function *function)
{
	AUTO(memory_release)
	char *key = string_format("%u %s", matching->family_of[side][function->module.index],
				  function->symbol);
	uint32_t index = string_table_intern(&matching->symbols, key);
	if (index >= matching->namesakes.count)
		VEC_PUSH(&matching->namesakes, (struct namesakes){0});
	return index;
}

static void count_namesakes(struct matching *matching, enum side side)
{
	VEC_FOREACH(function, &matching->comparison->sides[side]->functions) {
		uint32_t symbol = find_symbol(matching, side, function);
		matching->namesakes.items[symbol].counts[side]++;
	}
}

/// Code without a name goes by its address, which means nothing in another build.
static bool must_pool(const struct matching *matching, enum side side, uint32_t index)
{
	const struct profile *profile = matching->comparison->sides[side];
	if (!profile_count(profile, FACT_OF_FUNCTION, index, FACT_UNRESOLVED))
		return false;
	uint32_t family = matching->family_of[side][profile->functions.items[index].module.index];
	const struct module *const *members = matching->families.items[family].members;
	return !members[!side] || !*members[side]->build_id ||
	       strcmp(members[side]->build_id, members[!side]->build_id) != 0 ||
	       strcmp(path_base_name(members[side]->path), path_base_name(members[!side]->path)) !=
		       0;
}

static char *row_key(struct matching *matching, enum side side, const struct function *function,
		     bool is_pooled)
{
	if (is_pooled)
		return string_format("pool %u", matching->family_of[side][function->module.index]);
	uint32_t symbol = find_symbol(matching, side, function);
	const uint32_t *counts = matching->namesakes.items[symbol].counts;
	bool is_ambiguous = counts[SIDE_OLD] > 1 || counts[SIDE_NEW] > 1;
	return string_format("%u %s", symbol, is_ambiguous ? path_base_name(function->file) : "");
}

static struct compared_function *find_row(struct matching *matching, enum side side, uint32_t index)
{
	struct comparison *comparison = matching->comparison;
	struct function function = comparison->sides[side]->functions.items[index];
	bool is_pooled = must_pool(matching, side, index);
	AUTO(memory_release) char *key = row_key(matching, side, &function, is_pooled);
	uint32_t row = string_table_intern(&matching->rows, key);
	if (row < comparison->functions.count)
		return &comparison->functions.items[row];

	struct module module = comparison->sides[side]->modules.items[function.module.index];
	if (is_pooled)
		function = (struct function){.symbol = POOLED_NAME, .name = POOLED_NAME};
	function.module = profile_intern_module(&comparison->profile, module);
	VEC_PUSH(&comparison->functions,
		 (struct compared_function){
			 .id = profile_intern_function(&comparison->profile, function),
			 .is_pooled = is_pooled,
			 .is_comparable = true,
		 });
	return &VEC_LAST(&comparison->functions);
}

static void add_side(struct matching *matching, enum side side,
		     const struct measurement *measurement)
{
	struct comparison *comparison = matching->comparison;
	comparison->function_ids[side] = indices_new(comparison->sides[side]->functions.count);
	comparison->sample_values[side] = measurement->sample_value;
	for (uint32_t i = 0; i < comparison->sides[side]->functions.count; i++) {
		const struct function_measure *part = &measurement->functions[i];
		if (part->total == 0 && !part->has_calls)
			continue;
		struct compared_function *row = find_row(matching, side, i);
		comparison->function_ids[side][i] = row->id.index;
		struct function_measure *sum = &row->sides[side];
		sum->self += part->self;
		sum->total = MAX(MAX(sum->total, part->total), sum->self);
		sum->calls += part->calls;
		sum->has_calls |= part->has_calls;
		row->is_comparable &= part->is_whole;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct compared_function *a = left;
	const struct compared_function *b = right;
	const struct function *functions = ((const struct profile *)context)->functions.items;
	int order = COMPARE(change_is_noise(&a->self), change_is_noise(&b->self));
	if (!order)
		order = COMPARE(llabs(change_difference(&b->self)),
				llabs(change_difference(&a->self)));
	if (!order)
		order = COMPARE(b->self.values[SIDE_NEW], a->self.values[SIDE_NEW]);
	if (!order)
		order = strcmp(functions[a->id.index].name, functions[b->id.index].name);
	return order ? order : COMPARE(a->id.index, b->id.index);
}

static void compare_functions(struct comparison *comparison,
			      const struct measurement sides[SIDE_COUNT])
{
	AUTO(matching_release) struct matching matching = {.comparison = comparison};
	match_modules(&matching);
	for (int side = 0; side < SIDE_COUNT; side++)
		count_namesakes(&matching, side);
	// The new side first, so that rows have its lines.
	add_side(&matching, SIDE_NEW, &sides[SIDE_NEW]);
	add_side(&matching, SIDE_OLD, &sides[SIDE_OLD]);

	bool is_traced = strcmp(comparison->sides[SIDE_OLD]->kind, KIND_TRACE) == 0 &&
			 comparison->profile.metrics.items[0].basis != BASIS_SAMPLED;
	bool lacks_calls = profile_is_count(comparison->sides[SIDE_OLD]) &&
			   !(profile_knows_calls(comparison->sides[SIDE_OLD]) &&
			     profile_knows_calls(comparison->sides[SIDE_NEW]));
	VEC_FOREACH(row, &comparison->functions) {
		for (size_t side = 0; lacks_calls && side < ARRAY_LENGTH(row->sides); side++) {
			row->sides[side].has_calls = false;
			row->sides[side].calls = 0;
		}
		row->self = change_of(sides, row->sides[SIDE_OLD].self, row->sides[SIDE_NEW].self);
		if (is_traced && row->sides[SIDE_OLD].has_calls != row->sides[SIDE_NEW].has_calls)
			row->is_comparable = false;
	}
	if (comparison->functions.count > 1)
		qsort_r(comparison->functions.items, comparison->functions.count,
			sizeof(*comparison->functions.items), compare_rows, &comparison->profile);
}

/// NO_INDEX unless the profile has that metric, measured in the same way.
static struct metric_id find_counterpart(const struct profile *profile, const struct metric *metric)
{
	struct metric_id id = profile_find_metric(profile, metric->name);
	if (id.index == NO_INDEX)
		return id;
	const struct metric *other = &profile->metrics.items[id.index];
	bool is_alike = other->basis == metric->basis && strcmp(other->unit, metric->unit) == 0;
	return is_alike ? id : (struct metric_id){NO_INDEX};
}

static void add_metric(struct comparison *comparison, const struct profile_sums sums[SIDE_COUNT],
		       struct metric_id old)
{
	const struct metric *metric = &sums[SIDE_OLD].profile->metrics.items[old.index];
	struct metric_id new = find_counterpart(sums[SIDE_NEW].profile, metric);
	if (new.index == NO_INDEX)
		return;
	struct measurement sides[SIDE_COUNT] = {measurement_take(&sums[SIDE_OLD], old),
						measurement_take(&sums[SIDE_NEW], new)};
	profile_add_metric(&comparison->profile, *metric);
	VEC_PUSH(&comparison->totals,
		 change_of(sides, sides[SIDE_OLD].total, sides[SIDE_NEW].total));
	if (comparison->totals.count == 1)
		compare_functions(comparison, sides);
	for (int side = 0; side < SIDE_COUNT; side++)
		measurement_release(&sides[side]);
}

static char *list_metrics(const struct profile *profile)
{
	AUTO(buffer_release) struct buffer names = {0};
	VEC_FOREACH(metric, &profile->metrics)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", metric->name);
	return string_format("a %s with %s", profile_noun(profile),
			     names.size ? buffer_text(&names) : "no metric");
}

static struct error *explain_mismatch(const struct comparison *comparison, const char *metric)
{
	AUTO(memory_release) char *old = list_metrics(comparison->sides[SIDE_OLD]);
	AUTO(memory_release) char *new = list_metrics(comparison->sides[SIDE_NEW]);
	struct error *err = metric ? error_new("the profiles do not both have '%s'", metric)
				   : error_new("the profiles have no metric in common");
	return error_hint(err,
			  "the old one is %s, and the new one %s; measure both in the same way",
			  old, new);
}

struct error *comparison_compute(const struct profile_sums sums[SIDE_COUNT], const char *metric,
				 struct comparison *out)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		out->sides[side] = sums[side].profile;
	struct metric_id chosen = {NO_INDEX};
	if (metric)
		chosen = profile_find_metric(out->sides[SIDE_OLD], metric);
	if (chosen.index != NO_INDEX)
		add_metric(out, sums, chosen);
	if (metric && out->totals.count == 0)
		return explain_mismatch(out, metric);
	for (uint32_t i = 0; i < out->sides[SIDE_OLD]->metrics.count; i++)
		if (i != chosen.index)
			add_metric(out, sums, (struct metric_id){i});
	return out->totals.count ? NULL : explain_mismatch(out, NULL);
}

void comparison_release(struct comparison *comparison)
{
	profile_release(&comparison->profile);
	vec_release(&comparison->totals);
	vec_release(&comparison->functions);
	for (int side = 0; side < SIDE_COUNT; side++)
		free(comparison->function_ids[side]);
}
