#include "trace/choice.h"

#include "base/file.h"
#include "base/text.h"
#include "ir/record.h"
#include "profile/facts.h"
#include "symbols/source_map.h"

static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};

/// The state of choosing from one module.
struct chooser {
	struct trace_choice *choice;
	const struct elf_file *file;
	struct profile *profile;
	struct pattern_module module;
	struct module_choice chosen;
	/// By function: a pattern names one of its aliases.
	bool *named_by_alias;
	/// By function: it has been looked at.
	bool *considered;
	/// Has the profile's id of each chosen function as a key.
	struct index_map defined;
	struct source_map *sources;
};

static bool is_system_library(const struct elf_file *file)
{
	struct cursor ir;
	if (!strstr(path_base_name(elf_file_path(file)), ".so") ||
	    elf_file_section(file, IR_SECTION_NAME, &ir))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(system_folders); i++)
		if (text_starts_with(elf_file_path(file), system_folders[i]))
			return true;
	return false;
}

/// The table knows each function by one symbol, and the user may have written another.
static void match_aliases(struct chooser *chooser)
{
	VEC_FOREACH(pattern, &chooser->choice->wanted.patterns) {
		uint32_t index = function_table_find(chooser->chosen.table, pattern->name);
		if (index != NO_INDEX && pattern_applies_to(pattern, chooser->module)) {
			chooser->named_by_alias[index] = true;
			pattern->matched = true;
		}
	}
}

/// For a function that nothing was predicted of.
static struct source_position find_source(struct chooser *chooser, uint32_t index)
{
	const struct function_table *table = chooser->chosen.table;
	const struct binary_function *function = &table->functions.items[index];
	if (!chooser->sources)
		chooser->sources = source_map_new(chooser->file);
	struct source_position position = source_map_function(
		chooser->sources, table->pieces.items[function->main_piece].elf_vaddr);
	if (!position.file && *function->unit)
		position.file = function->unit;
	return position;
}

static struct function_id define(struct chooser *chooser, struct function function)
{
	struct module module = {
		.path = elf_file_path(chooser->file),
		.build_id = elf_file_build_id(chooser->file),
	};
	function.module = profile_intern_module(chooser->profile, module);
	if (!function.file)
		function.file = "";
	// Static functions of one name in files of one name are still different functions.
	struct function_id id = profile_intern_function(chooser->profile, function);
	while (index_map_get(&chooser->defined, id.index) != NO_INDEX) {
		function.ordinal++;
		id = profile_intern_function(chooser->profile, function);
	}
	index_map_put(&chooser->defined, id.index, 0);
	return id;
}

/// `advice` is NULL for a function that nothing was predicted of.
static void consider(struct chooser *chooser, uint32_t index, const struct function_advice *advice)
{
	chooser->considered[index] = true;
	const char *symbol = chooser->chosen.table->functions.items[index].symbol;
	struct source_position position = {0};
	if (advice)
		position = (struct source_position){.file = advice->file, .line = advice->line};
	else
		position = find_source(chooser, index);
	AUTO(memory_release)
	char *name = advice ? string_copy(advice->name) : symbol_demangle(symbol, position.file);

	struct trace_choice *choice = chooser->choice;
	struct pattern_module any_module = {.base_name = chooser->module.base_name};
	bool wanted = pattern_set_match(&choice->wanted, chooser->module, symbol, name) ||
		      chooser->named_by_alias[index] || (advice && advice->selected);
	if (!wanted || pattern_set_match(&choice->excluded, any_module, symbol, name))
		return;

	struct function function = {
		.symbol = symbol, .name = name, .file = position.file, .line = position.line};
	struct function_id id = define(chooser, function);
	VEC_PUSH(&chooser->chosen.functions,
		 (struct chosen_function){.table_index = index, .id = id});
	if (advice)
		profile_set_fact(chooser->profile, (struct fact){.subject = FACT_OF_FUNCTION,
								 .index = id.index,
								 .name = FACT_PREDICTED_SHARE,
								 .number = advice->share});
}

/// Link-time optimisation hides which source a static function is from, so namesakes share a row.
static void warn_of_joined_namesakes(const struct module_choice *chosen,
				     struct recording *recording)
{
	AUTO(memory_release) uint32_t *namesakes = function_table_count_joined(chosen->table);
	VEC_FOREACH(function, &chosen->functions)
		if (namesakes[function->table_index] > 1)
			recording_warn(
				recording,
				error_hint(
					error_new("several static functions named %s count as one",
						  recording->profile->functions
							  .items[function->id.index]
							  .name),
					"build without -flto to tell them apart"));
}

struct module_choice choice_make(struct trace_choice *choice, const struct elf_file *file,
				 pid_t pid, struct recording *recording)
{
	AUTO(vec_release) advice_list advice = {0};
	struct error *err = choice->advise(choice->context, file, pid, &advice);
	if (err)
		recording_warn(recording,
			       error_wrap(err, "nothing is predicted of %s", elf_file_path(file)));

	struct chooser chooser = {
		.choice = choice,
		.file = file,
		.profile = recording->profile,
		.module = {.base_name = path_base_name(elf_file_path(file)),
			   .must_be_named = is_system_library(file)},
	};
	bool has_patterns = pattern_set_applies_to(&choice->wanted, chooser.module);
	if (advice.count == 0 && !has_patterns)
		return chooser.chosen;

	chooser.chosen.table = function_table_new(file);
	size_t count = chooser.chosen.table->functions.count;
	chooser.named_by_alias = memory_new(count, sizeof(bool));
	chooser.considered = memory_new(count, sizeof(bool));
	match_aliases(&chooser);
	VEC_FOREACH(item, &advice)
		if (item->table_index < count && !chooser.considered[item->table_index])
			consider(&chooser, item->table_index, item);
	for (uint32_t i = 0; i < count && has_patterns; i++)
		if (!chooser.considered[i])
			consider(&chooser, i, NULL);

	warn_of_joined_namesakes(&chooser.chosen, recording);
	free(chooser.named_by_alias);
	free(chooser.considered);
	index_map_release(&chooser.defined);
	source_map_release(&chooser.sources);
	return chooser.chosen;
}

void module_choice_release(struct module_choice *chosen)
{
	function_table_release(&chosen->table);
	vec_release(&chosen->functions);
}

void choice_warn_of_unmatched(const struct trace_choice *choice, struct recording *recording)
{
	VEC_FOREACH(pattern, &choice->wanted.patterns)
		if (!pattern->matched)
			recording_warn(
				recording,
				error_hint(
					error_new("no function matches '%s'", pattern->text),
					"it may be inlined or stripped, or in a system library (write NAME@LIBRARY)"));
}
