#include "predict/lookup.h"

#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum {
	MAX_LISTED = 8,
	/// A longer text is not searched for typing mistakes.
	MAX_MISTYPED_LENGTH = 100,
};

typedef VEC(size_t) match_list;

/// `file` is the end of the source's path, or NULL for any.
static bool is_in_file(const struct predicted_function *function, const char *file)
{
	if (!file || strcmp(function->unit, file) == 0)
		return true;
	if (!function->file || !text_ends_with(function->file, file))
		return false;
	size_t start = strlen(function->file) - strlen(file);
	return start == 0 || function->file[start - 1] == '/';
}

/// An exact symbol or name beats a pattern, so that `solve` is not confused with `Grid::solve`.
static void match(const struct prediction *prediction, const char *file, const char *name,
		  match_list *out)
{
	AUTO(pattern_set_release) struct pattern_set pattern = {0};
	pattern_set_add(&pattern, name);
	for (int is_exact = 1; is_exact >= 0 && out->count == 0; is_exact--)
		VEC_FOREACH(function, &prediction->functions) {
			struct pattern_module module = {path_base_name(function->module), false};
			bool matches =
				is_exact ? strcmp(function->symbol, name) == 0 ||
						   strcmp(function->name, name) == 0
					 : pattern_set_match(&pattern, module, function->symbol,
							     function->name);
			if (matches && is_in_file(function, file))
				VEC_PUSH(out, function - prediction->functions.items);
		}
}

/// The colon of "FILE:NAME", or NULL.
static const char *find_file_end(const char *wanted)
{
	const char *colon = strchr(wanted, ':');
	return colon && colon > wanted && colon[1] != ':' ? colon : NULL;
}

/// Adds the functions whose names hold `name` in any case, but for one character that is wrong,
/// missing, extra or swapped with the next.
static void match_loosely(const struct prediction *prediction, const char *name, match_list *out)
{
	const size_t least_length_to_guess = 4;
	size_t length = strlen(name);
	bool guesses = length >= least_length_to_guess && length <= MAX_MISTYPED_LENGTH;
	AUTO(string_list_release) string_list globs = {0};
	string_list_adopt(&globs, string_format("*%s*", name));
	for (int at = 0; guesses && at < (int)length; at++) {
		string_list_adopt(&globs, string_format("*%.*s?%s*", at, name, name + at + 1));
		string_list_adopt(&globs, string_format("*%.*s?%s*", at, name, name + at));
		string_list_adopt(&globs, string_format("*%.*s%s*", at, name, name + at + 1));
		if (name[at + 1])
			string_list_adopt(&globs,
					  string_format("*%.*s%c%c%s*", at, name, name[at + 1],
							name[at], name + at + 2));
	}
	VEC_FOREACH(function, &prediction->functions)
		VEC_FOREACH(glob, &globs)
			if (fnmatch(*glob, function->name, FNM_CASEFOLD) == 0) {
				VEC_PUSH(out, function - prediction->functions.items);
				break;
			}
}

/// The caller frees the result.
static char *list_matches(const struct prediction *prediction, const match_list *matches)
{
	AUTO(buffer_release) struct buffer list = {0};
	for (size_t i = 0; i < matches->count && i < MAX_LISTED; i++) {
		const struct predicted_function *function =
			&prediction->functions.items[matches->items[i]];
		buffer_printf(&list, "%s%zu for %s in %s", i > 0 ? "; " : "", matches->items[i] + 1,
			      function->name,
			      path_base_name(function->file ? function->file : function->module));
	}
	if (matches->count > MAX_LISTED)
		buffer_printf(&list, "; and %zu more", matches->count - MAX_LISTED);
	return string_copy(buffer_text(&list));
}

static struct error *unknown_function(const struct prediction *prediction, const char *wanted,
				      const char *name)
{
	struct error *err = error_new("no function matches '%s'", wanted);
	AUTO(vec_release) match_list similar = {0};
	match_loosely(prediction, name, &similar);
	if (similar.count == 0)
		return error_hint(err, "one that was inlined counts as part of its callers; --all "
				       "lists the rest");
	AUTO(memory_release) char *list = list_matches(prediction, &similar);
	return error_hint(err, "it may have been inlined; or give the rank of a similar one: %s",
			  list);
}

static struct error *lookup_rank(const struct prediction *prediction, const char *wanted,
				 size_t *out)
{
	uint64_t rank;
	if (!text_parse_count(wanted, prediction->functions.count, &rank) || rank == 0)
		return error_new("the ranks run from 1 to %zu, and %s is not among them",
				 prediction->functions.count, wanted);
	*out = rank - 1;
	return NULL;
}

struct error *prediction_lookup(const struct prediction *prediction, const char *wanted,
				size_t *out)
{
	if (*wanted && wanted[strspn(wanted, "0123456789")] == '\0')
		return lookup_rank(prediction, wanted, out);

	AUTO(vec_release) match_list matches = {0};
	match(prediction, NULL, wanted, &matches);
	const char *file_end = find_file_end(wanted);
	if (matches.count == 0 && file_end) {
		AUTO(memory_release) char *file = string_copy_prefix(wanted, file_end - wanted);
		match(prediction, file, file_end + 1, &matches);
	}
	if (matches.count == 0)
		return unknown_function(prediction, wanted, file_end ? file_end + 1 : wanted);
	if (matches.count > 1) {
		AUTO(memory_release) char *list = list_matches(prediction, &matches);
		return error_hint(error_new("%zu functions match '%s'", matches.count, wanted),
				  "give the symbol, FILE:NAME, or the rank: %s", list);
	}
	*out = matches.items[0];
	return NULL;
}
