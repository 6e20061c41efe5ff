#include "report/diff_conditions.h"

#include <string.h>

#include "base/text.h"
#include "profile/facts.h"

enum {
	BUILD_ID_DIGITS = 12
};

/// Returns a text for the caller to free, or NULL.
typedef char *describer(const struct profile *profile, const char *name);

struct search {
	const struct profile *const *sides;
	diff_condition_list found;
};

static void compare(struct search *search, const char *label, describer *describe, const char *name)
{
	AUTO(memory_release) char *old = describe(search->sides[SIDE_OLD], name);
	AUTO(memory_release) char *new = describe(search->sides[SIDE_NEW], name);
	if (old && new ? strcmp(old, new) != 0 : old != new)
		VEC_PUSH(&search->found,
			 (struct differing_condition){string_copy(label), {TAKE(old), TAKE(new)}});
}

static char *describe_fact(const struct profile *profile, const char *name)
{
	const struct fact *fact = profile_find_fact(profile, FACT_OF_RUN, 0, name);
	if (!fact)
		return NULL;
	return fact->text ? string_copy(fact->text) : string_format("%g", fact->number);
}

static char *describe_arguments(const struct profile *profile, const char *unused)
{
	(void)unused;
	AUTO(buffer_release) struct buffer words = {0};
	for (size_t i = 1; i < profile->command.count; i++)
		buffer_printf(&words, "%s%s", i > 1 ? " " : "", profile->command.items[i]);
	return profile->command.count > 1 ? string_copy(buffer_text(&words)) : NULL;
}

static char *describe_threads(const struct profile *profile, const char *unused)
{
	(void)unused;
	return string_copy(text_count(profile->threads.count).text);
}

/// Of those that were asked for by name, the ones that the other side lacks.
static char *list_named_only_in(const struct profile *profile, const struct profile *other)
{
	AUTO(string_table_release) struct string_table shared = {0};
	for (uint32_t i = 0; i < other->functions.count; i++)
		if (profile_count(other, FACT_OF_FUNCTION, i, FACT_NAMED))
			string_table_intern(&shared, other->functions.items[i].symbol);
	const char *first = NULL;
	size_t count = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		if (profile_count(profile, FACT_OF_FUNCTION, i, FACT_NAMED) &&
		    string_table_find(&shared, function->symbol) == NO_INDEX && count++ == 0)
			first = function->name;
	}
	if (count > 1)
		return string_format("%s and %s more", first, text_count(count - 1).text);
	return first ? string_copy(first) : NULL;
}

static void compare_named_functions(struct search *search)
{
	char *old = list_named_only_in(search->sides[SIDE_OLD], search->sides[SIDE_NEW]);
	char *new = list_named_only_in(search->sides[SIDE_NEW], search->sides[SIDE_OLD]);
	if (old || new)
		VEC_PUSH(&search->found,
			 (struct differing_condition){string_copy("functions traced in one only"),
						      {old, new}});
}

static char *describe_library(const struct profile *profile, const char *family)
{
	VEC_FOREACH(module, &profile->modules) {
		AUTO(memory_release) char *name = module_family(module);
		if (strcmp(name, family) == 0)
			return string_format("build %.*s", BUILD_ID_DIGITS,
					     *module->build_id ? module->build_id : "unknown");
	}
	return NULL;
}

static void compare_stated_conditions(struct search *search)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		VEC_FOREACH(fact, &search->sides[side]->facts) {
			bool is_compared =
				side == SIDE_NEW && profile_find_fact(search->sides[SIDE_OLD],
								      FACT_OF_RUN, 0, fact->name);
			if (fact_condition_label(fact) && !is_compared)
				compare(search, fact_condition_label(fact), describe_fact,
					fact->name);
		}
	}
}

/// A library that only one side has is among the rows, and sampling may merely have missed it.
static void compare_libraries(struct search *search)
{
	AUTO(string_table_release) struct string_table seen = {0};
	VEC_FOREACH(module, &search->sides[SIDE_NEW]->modules) {
		AUTO(memory_release) char *family = module_family(module);
		AUTO(memory_release) char *old = describe_library(search->sides[SIDE_OLD], family);
		if (old && !module_is_program(module) &&
		    string_table_find(&seen, family) == NO_INDEX)
			compare(search, family, describe_library, family);
		string_table_intern(&seen, family);
	}
}

struct labelled_fact {
	const char *label;
	const char *name;
};

static void compare_facts(struct search *search, const struct labelled_fact *facts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		compare(search, facts[i].label, describe_fact, facts[i].name);
}

diff_condition_list conditions_that_differ(const struct comparison *comparison)
{
	static const struct labelled_fact of_any_run[] = {
		{"exit status", FACT_EXIT_STATUS},
		{"ranks", FACT_RANKS_READ},
		{"uncounted programs", FACT_UNCOUNTED_PROGRAMS},
	};
	static const struct labelled_fact of_timed_runs[] = {
		{"host", FACT_HOST},
		{"kernel", FACT_KERNEL},
		{"CPUs", FACT_CPU_COUNT},
		{"sampler", FACT_SAMPLER},
		{"sampling of the kernel", FACT_KERNEL_SAMPLED},
		{"selection", FACT_SELECTION},
	};
	struct search search = {.sides = comparison->sides};
	compare(&search, "arguments", describe_arguments, NULL);
	compare_facts(&search, of_any_run, ARRAY_LENGTH(of_any_run));
	if (profile_is_count(comparison->sides[SIDE_NEW]))
		compare(&search, "threads", describe_threads, NULL);
	else
		compare_facts(&search, of_timed_runs, ARRAY_LENGTH(of_timed_runs));
	compare_named_functions(&search);
	compare_stated_conditions(&search);
	compare_libraries(&search);
	return search.found;
}

void diff_condition_list_release(diff_condition_list *conditions)
{
	VEC_FOREACH(condition, conditions) {
		free(condition->label);
		for (int side = 0; side < SIDE_COUNT; side++)
			free(condition->texts[side]);
	}
	vec_release(conditions);
}
