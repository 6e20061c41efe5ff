#include "trace/choice.h"

#include <string.h>

#include "base/file.h"
#include "profile/facts.h"

#define FOLDING_HINT "unless they are aliases, build with -fno-ipa-icf, and link without --icf"

enum {
	/// Predicted calls are often off by a factor of ten or more.
	MOST_CALLS_OF_A_STANDBY = 300,
	/// A function that is hot in a few calls has loops. Smaller ones mostly have none.
	LEAST_BYTES_OF_A_STANDBY = 128,
	/// In each module, in the order of the prediction.
	MOST_STANDBYS = 500,
	/// Smaller functions make up this number. One may sleep or wait, which no sample shows, and
	/// so few cost next to nothing.
	FEW_STANDBYS = 32,
};

/// The state of choosing from one module.
struct chooser {
	struct trace_choice *choice;
	struct catalog *catalog;
	struct catalog_module *module;
	struct pattern_module pattern_module;
	chosen_list chosen;
	/// By function: a pattern names one of its aliases.
	bool *named_by_alias;
	/// By function: it has been looked at.
	bool *considered;
};

/// The table knows each function by one symbol, and the user may have written another.
static void match_aliases(struct chooser *chooser)
{
	VEC_FOREACH(pattern, &chooser->choice->wanted.patterns) {
		uint32_t index = function_table_find(chooser->module->table, pattern->name);
		if (index != NO_INDEX && pattern_applies_to(pattern, chooser->pattern_module)) {
			chooser->named_by_alias[index] = true;
			pattern->matched = true;
		}
	}
}

bool choice_excludes(struct trace_choice *choice, const struct catalog_module *module,
		     const char *symbol, const char *name)
{
	struct pattern_module any_module = {.base_name =
						    path_base_name(elf_file_path(module->file))};
	return pattern_set_match(&choice->excluded, any_module, symbol, name);
}

static void consider(struct chooser *chooser, uint32_t index)
{
	chooser->considered[index] = true;
	struct trace_choice *choice = chooser->choice;
	struct function_origin origin = {chooser->module, index};
	const char *symbol = chooser->module->table->functions.items[index].symbol;
	const struct function_advice *advice = catalog_advice(chooser->module, index);
	struct function_description description = catalog_describe(origin, true);
	AUTO(memory_release) char *name = description.name;

	bool is_named = pattern_set_match(&choice->wanted, chooser->pattern_module, symbol, name) ||
			chooser->named_by_alias[index];
	bool is_predicted = advice && advice->selected;
	if (!(is_named || is_predicted) || choice_excludes(choice, chooser->module, symbol, name))
		return;

	struct profile *profile = chooser->catalog->profile;
	struct function_id id = catalog_define(chooser->catalog, origin, &description);
	// The loader runs some code before it is planned, and a sample may have found that.
	if (profile_count(profile, FACT_OF_FUNCTION, id.index, FACT_FOUND_BY_SAMPLES))
		profile_set_function_number(profile, id, FACT_FOUND_BY_SAMPLES, 0);
	if (is_named)
		profile_set_function_number(profile, id, FACT_NAMED, 1);
	if (is_predicted)
		profile_set_function_number(profile, id, FACT_PREDICTED_HOT, 1);
	if (!is_named && choice->most_predicted_calls > 0 &&
	    advice->calls > choice->most_predicted_calls)
		profile_set_function_number(profile, id, FACT_KEPT_OUT, 1);
	else
		VEC_PUSH(&chooser->chosen, index);
}

/// Returns how many it added.
static size_t add_standbys_of_size(struct chooser *chooser, uint64_t least_bytes, size_t most)
{
	struct catalog_module *module = chooser->module;
	const struct function_table *table = module->table;
	size_t count = 0;
	VEC_FOREACH(advice, &module->advice) {
		struct function_origin origin = {module, advice->table_index};
		if (count == most || !(advice->calls <= MOST_CALLS_OF_A_STANDBY) ||
		    origin.table_index >= table->functions.count ||
		    catalog_find(origin).index != NO_INDEX)
			continue;
		const struct binary_function *function =
			&table->functions.items[origin.table_index];
		if (function->size_bytes < least_bytes ||
		    choice_excludes(chooser->choice, module, function->symbol, advice->name))
			continue;
		struct function_description description = catalog_describe(origin, true);
		struct function_id id = catalog_define(chooser->catalog, origin, &description);
		free(description.name);
		profile_set_function_number(chooser->catalog->profile, id, FACT_STANDBY, 1);
		VEC_PUSH(&chooser->chosen, origin.table_index);
		count++;
	}
	return count;
}

static void add_standbys(struct chooser *chooser)
{
	size_t count = add_standbys_of_size(chooser, LEAST_BYTES_OF_A_STANDBY, MOST_STANDBYS);
	if (count < FEW_STANDBYS)
		add_standbys_of_size(chooser, 0, FEW_STANDBYS - count);
}

/// Link-time optimisation hides which source a static function is from, so namesakes share a row.
static void warn_of_joined_namesakes(const struct chooser *chooser, struct recording *recording)
{
	AUTO(memory_release)
	uint32_t *namesakes = function_table_count_joined(chooser->module->table);
	VEC_FOREACH(index, &chooser->chosen) {
		if (namesakes[*index] <= 1)
			continue;
		struct function_id id =
			catalog_find((struct function_origin){chooser->module, *index});
		recording_warn(
			recording,
			error_hint(error_new("several static functions named %s count as one",
					     recording->profile->functions.items[id.index].name),
				   "build without -flto to tell them apart"));
	}
}

/// GCC and linkers fold functions whose code is the same.
static void warn_of_folded_functions(const struct chooser *chooser, struct recording *recording)
{
	const struct function_table *table = chooser->module->table;
	AUTO(memory_release) bool *is_chosen = memory_new(table->functions.count, sizeof(bool));
	VEC_FOREACH(index, &chooser->chosen)
		is_chosen[*index] = true;
	AUTO(error_release) struct error *first = NULL;
	size_t count = 0;
	for (uint32_t i = 0; i < table->names.strings.count; i++) {
		uint32_t index = table->by_name[i];
		const char *alias = table->names.strings.items[i];
		if (index == NO_INDEX || !is_chosen[index] ||
		    strcmp(alias, table->functions.items[index].symbol) == 0)
			continue;
		// A constructor's variants have one name.
		const struct binary_function *function = &table->functions.items[index];
		AUTO(memory_release) char *name = symbol_demangle(function->symbol, function->unit);
		AUTO(memory_release) char *other = symbol_demangle(alias, function->unit);
		if (strcmp(name, other) != 0 && count++ == 0)
			first = error_new(
				"the calls of %s count for %s, as the two share their code", other,
				name);
	}
	if (count == 1)
		recording_warn(recording, error_hint(TAKE(first), FOLDING_HINT));
	else if (count > 1)
		recording_warn(recording, error_hint(error_new("%s; likewise for %zu more",
							       first->message, count - 1),
						     FOLDING_HINT));
}

chosen_list choice_make(struct trace_choice *choice, struct catalog *catalog,
			struct catalog_module *module, pid_t pid, struct recording *recording)
{
	const char *path = elf_file_path(module->file);
	struct error *err = choice->advise(choice->context, module->file, pid, &module->advice);
	if (err)
		recording_warn(recording, error_wrap(err, "nothing is predicted of %s", path));

	struct chooser chooser = {
		.choice = choice,
		.catalog = catalog,
		.module = module,
		.pattern_module = {.base_name = path_base_name(path),
				   .must_be_named = module->is_system},
	};
	bool has_patterns = pattern_set_applies_to(&choice->wanted, chooser.pattern_module);
	if (module->advice.count == 0 && !has_patterns)
		return chooser.chosen;

	size_t count = catalog_table(module)->functions.count;
	chooser.named_by_alias = memory_new(count, sizeof(bool));
	chooser.considered = memory_new(count, sizeof(bool));
	match_aliases(&chooser);
	VEC_FOREACH(item, &module->advice)
		if (item->table_index < count && !chooser.considered[item->table_index] &&
		    (item->selected || has_patterns))
			consider(&chooser, item->table_index);
	for (uint32_t i = 0; i < count && has_patterns; i++)
		if (!chooser.considered[i])
			consider(&chooser, i);

	warn_of_joined_namesakes(&chooser, recording);
	if (!module->is_system)
		warn_of_folded_functions(&chooser, recording);
	if (choice->has_standbys)
		add_standbys(&chooser);
	free(chooser.named_by_alias);
	free(chooser.considered);
	return chooser.chosen;
}

void choice_warn_of_unmatched(const struct trace_choice *choice, struct recording *recording)
{
	VEC_FOREACH(pattern, &choice->wanted.patterns)
		if (!pattern->matched)
			recording_warn(
				recording,
				error_hint(
					error_new("no function matches '%s'", pattern->text),
					"it may be inlined or stripped, in a program that was not traced, or in a system library (write NAME@MODULE)"));
}
