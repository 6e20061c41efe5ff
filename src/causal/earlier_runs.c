#include "causal/earlier_runs.h"

#include <string.h>

#include "base/file.h"
#include "base/process.h"
#include "causal/candidates.h"
#include "profile/facts.h"

static const char *const summed_facts[] = {FACT_ELAPSED_NS, CAUSAL_SUMMED_FACTS};

/// NULL if the path leads to no ELF file. The caller frees it.
static char *build_at(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	AUTO(error_release) struct error *err = elf_file_open(path, &file);
	return err ? NULL : module_build_key(file);
}

static char *program_build(const char *name)
{
	AUTO(memory_release) char *path = NULL;
	AUTO(error_release) struct error *err = process_find(name, &path);
	char *build = err ? NULL : build_at(path);
	return build ? build : string_copy("");
}

static char *describe_scope(const struct scope *scope)
{
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(pattern, &scope->binaries)
		buffer_printf(&text, "%s-b %s", text.size ? " " : "", *pattern);
	VEC_FOREACH(pattern, &scope->sources)
		buffer_printf(&text, "%s-s %s", text.size ? " " : "", *pattern);
	return string_copy(buffer_text(&text));
}

/// The program's folder does not count: its build is what tells it.
static bool is_same_command(const string_list *earlier, char *const *argv)
{
	if (earlier->count == 0 ||
	    strcmp(path_base_name(earlier->items[0]), path_base_name(argv[0])) != 0)
		return false;
	for (size_t i = 1; i < earlier->count; i++)
		if (!argv[i] || strcmp(earlier->items[i], argv[i]) != 0)
			return false;
	return !argv[earlier->count];
}

static bool has_text(const struct profile *profile, const char *fact_name, const char *text)
{
	const char *found = profile_text(profile, FACT_OF_RUN, 0, fact_name);
	return found && strcmp(found, text) == 0;
}

static bool has_rebuilt_module(const struct profile *profile)
{
	VEC_FOREACH(module, &profile->modules) {
		AUTO(memory_release) char *build = build_at(module->path);
		if (build && strcmp(build, module->build_id) != 0)
			return true;
	}
	return false;
}

/// NULL if the runs may be added to.
static const char *find_difference(const struct profile *earlier, char *const *argv,
				   const char *build, const char *scope)
{
	if (!is_same_command(&earlier->command, argv))
		return "they are of another command line";
	if (!has_text(earlier, FACT_PROGRAM_BUILD, build) || has_rebuilt_module(earlier))
		return "the program has been rebuilt";
	return has_text(earlier, FACT_SCOPE, scope) ? NULL : "they had another scope";
}

static void keep_only_sums(struct profile *profile)
{
	uint64_t sums[ARRAY_LENGTH(summed_facts)];
	for (size_t i = 0; i < ARRAY_LENGTH(sums); i++)
		sums[i] = profile_count(profile, FACT_OF_RUN, 0, summed_facts[i]);
	profile_forget_run(profile);
	for (size_t i = 0; i < ARRAY_LENGTH(sums); i++)
		profile_set_count(profile, summed_facts[i], sums[i]);
}

void earlier_runs_take_up(const struct causal_options *options, struct causal_runs *runs)
{
	AUTO(memory_release) char *build = program_build(options->argv[0]);
	AUTO(memory_release) char *scope = describe_scope(&options->scope);
	if (!options->is_fresh && causal_runs_are_in(options->output)) {
		AUTO(error_release) struct error *err = causal_runs_add_file(runs, options->output);
		const char *reason =
			err ? err->message
			    : find_difference(&runs->profile, options->argv, build, scope);
		if (reason) {
			options->on_starting_anew(options->output, reason);
			causal_runs_release(runs);
			*runs = (struct causal_runs){0};
		}
	}
	keep_only_sums(&runs->profile);
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, options->is_temporary ? path_base_name(options->argv[0])
							: options->argv[0]);
	string_list_add_all(&command, options->argv + 1);
	profile_describe_run(&runs->profile, KIND_CAUSAL, command.items);
	profile_set_text(&runs->profile, FACT_PROGRAM_BUILD, build);
	profile_set_text(&runs->profile, FACT_SCOPE, scope);
}
