#include "report/function_keys.h"

#include <string.h>

#include "base/file.h"
#include "profile/imported.h"

struct matching {
	bool compares_modules;
	/// Names with their libraries.
	struct string_table names;
	VEC(struct bearer {
		const struct profile *profile;
		const char *file;
		bool has_namesakes;
	}) bearers;
	struct string_table keys;
	/// "file:line", and the key of the function that has it.
	struct string_table places;
	VEC(uint32_t) place_keys;
};

bool exhibit_has_only_lines(const struct exhibit *exhibit)
{
	return exhibit->causal && profile_is_imported(exhibit_profile(exhibit));
}

static bool knows_modules(const struct profile *profile)
{
	VEC_FOREACH(module, &profile->modules)
		if (module_is_program(module))
			return true;
	return false;
}

static uint32_t find_name(struct matching *matching, const struct profile *profile,
			  const struct function *function)
{
	const struct module *module = &profile->modules.items[function->module.index];
	AUTO(memory_release)
	char *library = matching->compares_modules && !module_is_program(module)
				? module_family(module)
				: string_copy("");
	AUTO(memory_release) char *text = string_format("%s/%s", library, function->name);
	uint32_t name = string_table_intern(&matching->names, text);
	if (name >= matching->bearers.count)
		VEC_PUSH(&matching->bearers, (struct bearer){0});
	return name;
}

static void find_namesakes(struct matching *matching, const struct profile *profile)
{
	VEC_FOREACH(function, &profile->functions) {
		uint32_t name = find_name(matching, profile, function);
		struct bearer *bearer = &matching->bearers.items[name];
		const char *file = path_base_name(function->file);
		if (!*file)
			continue;
		bearer->has_namesakes |=
			bearer->profile == profile && strcmp(bearer->file, file) != 0;
		bearer->profile = profile;
		bearer->file = file;
	}
}

static uint32_t key_of(struct matching *matching, const struct profile *profile,
		       const struct function *function)
{
	uint32_t name = find_name(matching, profile, function);
	bool has_namesakes = matching->bearers.items[name].has_namesakes;
	AUTO(memory_release)
	char *text =
		string_format("%u %s", name, has_namesakes ? path_base_name(function->file) : "");
	return string_table_intern(&matching->keys, text);
}

static char *place_of(const struct frame *frame)
{
	return string_format("%s:%u", path_base_name(frame->file), frame->line);
}

/// A line that is in several functions, or in several files of one name, is left to itself.
static void note_places(struct matching *matching, const struct profile *profile,
			const uint32_t *keys)
{
	VEC_FOREACH(frame, &profile->frames) {
		if (frame->line == 0)
			continue;
		AUTO(memory_release) char *text = place_of(frame);
		uint32_t place = string_table_intern(&matching->places, text);
		uint32_t key = keys[frame->function.index];
		if (place >= matching->place_keys.count)
			VEC_PUSH(&matching->place_keys, key);
		else if (matching->place_keys.items[place] != key)
			matching->place_keys.items[place] = NO_INDEX;
	}
}

static void adopt_lines(struct matching *matching, const struct exhibit *exhibits, size_t count,
			size_t only_lines, struct function_keys *keys)
{
	for (size_t i = 0; i < count; i++)
		if (!exhibit_has_only_lines(&exhibits[i]))
			note_places(matching, exhibit_profile(&exhibits[i]), keys->keys.items[i]);
	VEC_FOREACH(frame, &exhibit_profile(&exhibits[only_lines])->frames) {
		AUTO(memory_release) char *text = place_of(frame);
		uint32_t place = string_table_find(&matching->places, text);
		if (place < matching->place_keys.count &&
		    matching->place_keys.items[place] != NO_INDEX)
			keys->keys.items[only_lines][frame->function.index] =
				matching->place_keys.items[place];
	}
}

struct function_keys function_keys_of(const struct exhibit *exhibits, size_t count)
{
	struct matching matching = {.compares_modules = true};
	for (size_t i = 0; i < count; i++)
		matching.compares_modules &= exhibit_has_only_lines(&exhibits[i]) ||
					     knows_modules(exhibit_profile(&exhibits[i]));
	for (size_t i = 0; i < count; i++)
		find_namesakes(&matching, exhibit_profile(&exhibits[i]));

	struct function_keys keys = {0};
	for (size_t i = 0; i < count; i++) {
		const struct profile *profile = exhibit_profile(&exhibits[i]);
		VEC_PUSH(&keys.keys, indices_new(profile->functions.count));
		for (size_t function = 0; function < profile->functions.count; function++)
			keys.keys.items[i][function] =
				key_of(&matching, profile, &profile->functions.items[function]);
	}
	for (size_t i = 0; i < count; i++)
		if (exhibit_has_only_lines(&exhibits[i]))
			adopt_lines(&matching, exhibits, count, i, &keys);
	keys.count = matching.keys.strings.count;

	string_table_release(&matching.names);
	vec_release(&matching.bearers);
	string_table_release(&matching.keys);
	string_table_release(&matching.places);
	vec_release(&matching.place_keys);
	return keys;
}

void function_keys_release(struct function_keys *keys)
{
	VEC_FOREACH(of_exhibit, &keys->keys)
		free(*of_exhibit);
	vec_release(&keys->keys);
}
