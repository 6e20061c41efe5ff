#include "capture/strip_call.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define LONG_DROPS "--strip-@(all|all-gnu|unneeded|sections|non-alloc)|--discard-all"
#define KEEPS_NO_CODE "--@(only-keep-debug|extract-dwo)"
/// With one of these, strip does not remove all symbols by default.
#define OTHER_MODES \
	"@(-[gSdNX]|--strip-@(debug|dwo|symbol?(s)?(=*))|--discard-locals|--no-strip-all)"

struct dialect {
	const char *letters_without_value;
	const char *letters_with_value;
	/// The options that remove the names of functions.
	const char *drops_symbols;
	/// It works on every file that it is given, and strips them whole by default.
	bool is_strip;
};

static const struct dialect strip_dialect = {"DdgHhMpSsTUVvwXx", "FIKNORo",
					     "@(-[sx]|" LONG_DROPS ")", true};
static const struct dialect objcopy_dialect = {"DgHhMpSUVvwXx", "BbFGIijKLNORW",
					       "@(-[Sx]|" LONG_DROPS ")", false};

/// One option, or one other word.
struct argument {
	char *word;
	/// Borrowed from the command line, or NULL.
	const char *value;
};

typedef VEC(struct argument) argument_list;

static void argument_list_release(argument_list *arguments)
{
	VEC_FOREACH(argument, arguments)
		free(argument->word);
	vec_release(arguments);
}

/// LLVM's tools are one file, which goes by the name that it is called by. NULL for its other uses.
static const struct dialect *dialect_of(const char *tool_file, const char *called_as)
{
	const char *name = text_starts_with(tool_file, "llvm-") ? called_as : tool_file;
	if (strstr(name, "objcopy"))
		return &objcopy_dialect;
	return strstr(name, "strip") && !strstr(name, "bitcode") ? &strip_dialect : NULL;
}

static bool is_run_of_letters(const struct dialect *dialect, const char *word)
{
	if (word[0] != '-' || !word[1])
		return false;
	const char *rest = word + 1 + strspn(word + 1, dialect->letters_without_value);
	return !*rest || strchr(dialect->letters_with_value, *rest);
}

/// Takes the argument at *next, with its value, and moves on.
static void read_argument(const struct dialect *dialect, char *const **next, argument_list *out)
{
	const char *word = *(*next)++;
	if (!is_run_of_letters(dialect, word)) {
		VEC_PUSH(out, (struct argument){string_copy(word), NULL});
		return;
	}
	for (const char *letter = word + 1; *letter; letter++) {
		VEC_PUSH(out, (struct argument){string_format("-%c", *letter), NULL});
		if (!strchr(dialect->letters_with_value, *letter))
			continue;
		if (letter[1] || **next)
			VEC_LAST(out).value = letter[1] ? letter + 1 : *(*next)++;
		return;
	}
}

static argument_list read_arguments(const struct dialect *dialect, char *const *words)
{
	argument_list arguments = {0};
	while (*words && strcmp(*words, "--") != 0)
		read_argument(dialect, &words, &arguments);
	// Files follow, which must not be taken for options later.
	for (words += *words != NULL; *words; words++)
		VEC_PUSH(&arguments,
			 (struct argument){
				 string_format("%s%s", **words == '-' ? "./" : "", *words), NULL});
	return arguments;
}

static bool has_option(const argument_list *arguments, const char *pattern)
{
	VEC_FOREACH(argument, arguments)
		if (text_matches(pattern, argument->word))
			return true;
	return false;
}

static bool drops_symbols(const struct dialect *dialect, const argument_list *arguments)
{
	return has_option(arguments, dialect->drops_symbols) ||
	       (dialect->is_strip && !has_option(arguments, OTHER_MODES));
}

/// Not so with a response file, or an option about stripping that is not spelled in full.
static bool is_understood(const argument_list *arguments)
{
	VEC_FOREACH(argument, arguments)
		if (text_matches("@(@*|--@(strip|dis|only-k)*)", argument->word) &&
		    !text_matches("@(" LONG_DROPS "|" OTHER_MODES "|" KEEPS_NO_CODE ")",
				  argument->word))
			return false;
	return true;
}

static string_list softened_words(const struct dialect *dialect, const argument_list *arguments,
				  bool is_changed)
{
	string_list words = {0};
	// They tell apart the static functions of one name.
	string_list_add(&words, "--keep-file-symbols");
	if (is_changed)
		string_list_add(&words, "--strip-debug");
	VEC_FOREACH(argument, arguments) {
		if (is_changed && text_matches(dialect->drops_symbols, argument->word))
			continue;
		string_list_add(&words, argument->word);
		if (argument->value)
			string_list_add(&words, argument->value);
	}
	return words;
}

struct strip_call strip_call_parse(const char *tool_file, char *const *argv)
{
	struct strip_call call = {0};
	const struct dialect *dialect = dialect_of(tool_file, path_base_name(argv[0]));
	if (!dialect)
		return call;
	AUTO(argument_list_release) argument_list arguments = read_arguments(dialect, argv + 1);
	VEC_FOREACH(argument, &arguments)
		if (argument->word[0] != '-')
			string_list_add(&call.operands, argument->word);
	call.has_one_input = !dialect->is_strip;
	call.has_output_option = has_option(&arguments, "-o");
	call.names_symbols = has_option(&arguments, "@(-N|--strip-sym*)");
	if (!is_understood(&arguments) || has_option(&arguments, KEEPS_NO_CODE)) {
		string_list_add_all(&call.softened_words, argv + 1);
		return call;
	}
	call.drops_symbols = drops_symbols(dialect, &arguments);
	call.softened_words = softened_words(dialect, &arguments, call.drops_symbols);
	return call;
}

void strip_call_release(struct strip_call *call)
{
	string_list_release(&call->operands);
	string_list_release(&call->softened_words);
}
