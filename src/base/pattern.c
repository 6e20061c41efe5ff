#include "base/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "base/go_name.h"
#include "base/text.h"
#include "base/variant_name.h"

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

/// What a spelling of a name keeps, besides its scopes.
enum {
	KEEPS_TEMPLATE_ARGUMENTS = 1 << 0,
	KEEPS_PARAMETERS = 1 << 1,
};

/// The star of a Go receiver, as in "(*List).Add", is no wildcard.
static char *make_glob(const char *name)
{
	if (!strpbrk(name, "*?["))
		return NULL;
	const char *receiver = strstr(name, "(*");
	if (!receiver || receiver[2] == ')' || !strstr(receiver, ").") ||
	    (receiver > name && receiver[-1] != '.' && receiver[-1] != '*'))
		return string_copy(name);
	const char *star = receiver + 1;
	return string_format("%.*s\\%s", (int)(star - name), name, star);
}

void pattern_set_add(struct pattern_set *set, const char *text)
{
	const char *at = strrchr(text, '@');
	struct pattern pattern = {
		.text = string_copy(text),
		.name = at ? string_copy_prefix(text, at - text) : string_copy(text),
		.module = at ? string_copy(at + 1) : NULL,
	};
	pattern.glob = make_glob(pattern.name);
	set->details |= strchr(pattern.name, '<') ? KEEPS_TEMPLATE_ARGUMENTS : 0;
	set->details |= strchr(pattern.name, '(') ? KEEPS_PARAMETERS : 0;

	// A name such as `operator[]` or `f(char*)` is also taken literally.
	uint32_t index = (uint32_t)set->patterns.count;
	uint32_t name = string_table_intern(&set->names, pattern.name);
	pattern.next_namesake = index_map_get(&set->by_name, name);
	index_map_put(&set->by_name, name, index);
	if (pattern.glob)
		VEC_PUSH(&set->wildcards, index);
	VEC_PUSH(&set->patterns, pattern);
}

void pattern_set_release(struct pattern_set *set)
{
	VEC_FOREACH(pattern, &set->patterns) {
		free(pattern->text);
		free(pattern->name);
		free(pattern->module);
		free(pattern->glob);
	}
	vec_release(&set->patterns);
	vec_release(&set->wildcards);
	string_table_release(&set->names);
	index_map_release(&set->by_name);
}

bool pattern_applies_to(const struct pattern *pattern, struct pattern_module module)
{
	return pattern->module ? fnmatch(pattern->module, module.base_name, 0) == 0
			       : !module.must_be_named;
}

bool pattern_set_applies_to(const struct pattern_set *set, struct pattern_module module)
{
	VEC_FOREACH(pattern, &set->patterns)
		if (pattern_applies_to(pattern, module))
			return true;
	return false;
}

/// Appends "ns::Grid::relax" of "void ns::Grid<int>::relax<2>(int) const". Returns the parameters
/// and all after them, or NULL if the name cannot be taken apart.
static const char *append_plain_name(struct buffer *plain, const char *name, unsigned kept)
{
	int nesting = 0;
	const char *rest = name;
	for (; *rest; rest++) {
		if (text_starts_with(rest, ANONYMOUS_NAMESPACE)) {
			rest += strlen(ANONYMOUS_NAMESPACE) - 1;
		} else if (nesting == 0 && text_starts_with(rest, "operator")) {
			size_t length = text_starts_with(rest, "operator()") ? strlen("operator()")
									     : strcspn(rest, "(");
			buffer_append(plain, rest, length);
			return rest + length;
		} else if (nesting == 0 && *rest == '(') {
			// These would be the parameters of a function around a lambda or an OpenMP
			// region.
			bool is_outer =
				strstr(rest, ")::") || strstr(rest, ")._") || strstr(rest, ").omp");
			return is_outer ? NULL : rest;
		} else if (nesting == 0 && *rest == ' ') {
			plain->size = 0;
		} else {
			nesting += *rest == '<' || *rest == '[';
			if (nesting == 0 || (kept & KEEPS_TEMPLATE_ARGUMENTS))
				buffer_append(plain, rest, 1);
			nesting -= *rest == '>' || *rest == ']';
		}
	}
	return rest;
}

static bool match_spelling(struct pattern_set *set, struct pattern_module module, const char *text)
{
	bool matched = false;
	uint32_t name = string_table_find(&set->names, text);
	uint32_t index = name == NO_INDEX ? NO_INDEX : index_map_get(&set->by_name, name);
	for (; index != NO_INDEX; index = set->patterns.items[index].next_namesake) {
		struct pattern *pattern = &set->patterns.items[index];
		if (pattern_applies_to(pattern, module))
			matched = pattern->matched = true;
	}
	VEC_FOREACH(wildcard, &set->wildcards) {
		struct pattern *pattern = &set->patterns.items[*wildcard];
		if (pattern_applies_to(pattern, module) && fnmatch(pattern->glob, text, 0) == 0)
			matched = pattern->matched = true;
	}
	return matched;
}

/// Tries `text`, and what follows each separator in it.
static bool match_endings(struct pattern_set *set, struct pattern_module module, const char *text,
			  const char *separator)
{
	bool matched = match_spelling(set, module, text);
	while ((text = strstr(text, separator))) {
		text += strlen(separator);
		matched |= match_spelling(set, module, text);
	}
	return matched;
}

static const char *after_package(const char *name)
{
	const char *dot = strchr(name, '.');
	return dot ? dot + 1 : name;
}

static bool match_go_name(struct pattern_set *set, struct pattern_module module, const char *name)
{
	// Dots and slashes within type arguments end no scope of the function.
	AUTO(memory_release) char *general = go_name_without_type_arguments(name);
	AUTO(memory_release) char *plain = go_name_plain(name);
	const char *from_package = go_name_skip_path(name);
	bool matched = match_endings(set, module, general, "/");
	matched |= match_spelling(set, module, from_package);
	matched |= match_spelling(set, module, after_package(from_package));
	matched |= match_spelling(set, module, after_package(go_name_skip_path(general)));
	return match_endings(set, module, plain, ".") || matched;
}

/// Tries the name without any number of its outer scopes.
static bool match_scoped_name(struct pattern_set *set, struct pattern_module module,
			      const char *name, unsigned kept)
{
	AUTO(buffer_release) struct buffer plain = {0};
	const char *parameters = append_plain_name(&plain, name, kept);
	if (!parameters)
		return match_endings(set, module, name, "::");
	size_t name_length = plain.size;
	if (kept & KEEPS_PARAMETERS) {
		const char *end = strrchr(parameters, ')');
		buffer_append(&plain, parameters, end ? end + 1 - parameters : 0);
	}

	// The scopes of arguments and parameters are not the function's.
	const char *text = buffer_text(&plain);
	bool matched = match_spelling(set, module, text);
	int nesting = 0;
	for (size_t i = 0; i < name_length; i++) {
		nesting += (text[i] == '<') - (text[i] == '>');
		if (nesting == 0 && text_starts_with(&text[i], "::"))
			matched |= match_spelling(set, module, &text[i] + strlen("::"));
	}
	return matched;
}

bool pattern_set_match(struct pattern_set *set, struct pattern_module module, const char *symbol,
		       const char *name)
{
	bool matched = match_spelling(set, module, symbol);
	bool is_mangled = strcmp(name, symbol) != 0;
	if (is_mangled)
		matched |= match_spelling(set, module, name);
	size_t base_length = variant_name_base_length(name);
	if (base_length > 0) {
		AUTO(memory_release) char *base = string_copy_prefix(name, base_length);
		matched |= match_spelling(set, module, base);
	}
	if (name_is_of_go(name))
		return match_go_name(set, module, name) || matched;
	if (!is_mangled)
		return matched;
	for (unsigned kept = 0; kept <= set->details; kept++)
		if ((kept & set->details) == kept)
			matched |= match_scoped_name(set, module, name, kept);
	return matched;
}
