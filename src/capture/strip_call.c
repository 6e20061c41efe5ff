#include "capture/strip_call.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define LONG_DROPS "--strip-@(all|all-gnu|unneeded|sections|non-alloc)|--discard-all"
#define KEEPS_NO_CODE "--@(only-keep-debug|extract-dwo)"
/// With one of these, strip does not remove all symbols by default.
#define OTHER_MODES \
	"@(-[gSdNX]|--strip-@(debug|dwo|symbol?(s)?(=*))|--discard-locals|--no-strip-all)"

/// The long options that never take the next word, apart from --no-*. All others do.
static const char *const long_flags[] = {
	"--adjust-warnings",
	"--allow-broken-links",
	"--change-leading-char",
	"--change-warnings",
	"--compress-debug-sections",
	"--debugging",
	"--decompress-debug-sections",
	"--disable-deterministic-archives",
	"--discard-all",
	"--discard-locals",
	"--enable-deterministic-archives",
	"--extract-dwo",
	"--extract-main-partition",
	"--extract-symbol",
	"--help",
	"--impure",
	"--info",
	"--interleave",
	"--keep-file-symbols",
	"--keep-section-symbols",
	"--keep-undefined",
	"--localize-hidden",
	"--merge-notes",
	"--only-keep-debug",
	"--preserve-dates",
	"--pure",
	"--readonly-text",
	"--regex",
	"--remove-leading-char",
	"--srec-forceS3",
	"--strip-all",
	"--strip-all-gnu",
	"--strip-debug",
	"--strip-dwo",
	"--strip-non-alloc",
	"--strip-section-headers",
	"--strip-sections",
	"--strip-swift-symbols",
	"--strip-unneeded",
	"--verbose",
	"--verify-note-sections",
	"--version",
	"--weaken",
	"--wildcard",
	"--writable-text",
};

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

/// binutils accepts the start of a long option for the whole.
static bool is_long_option_with_value(const char *word)
{
	if (!text_starts_with(word, "--") || text_matches("@(*=*|--no-*)", word))
		return false;
	// A whole option, though also the start of a flag.
	if (strcmp(word, "--keep-section") == 0)
		return true;
	for (size_t i = 0; i < ARRAY_LENGTH(long_flags); i++)
		if (text_starts_with(long_flags[i], word))
			return false;
	return true;
}

/// Takes the argument at *next, with its value, and moves on.
static void read_argument(const struct dialect *dialect, char *const **next, argument_list *out)
{
	const char *word = *(*next)++;
	if (!is_run_of_letters(dialect, word)) {
		bool has_value = is_long_option_with_value(word) && **next;
		VEC_PUSH(out, (struct argument){string_copy(word), has_value ? *(*next)++ : NULL});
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

/// Not so with a response file that was not read, or an abbreviated option about stripping.
static bool is_understood(const argument_list *arguments)
{
	VEC_FOREACH(argument, arguments)
		if (text_matches("@(@*|--@(strip|disc|only-k)*)", argument->word) &&
		    !text_matches("@(" LONG_DROPS "|" OTHER_MODES "|" KEEPS_NO_CODE
				  "|--strip-unneeded-symbol*)",
				  argument->word))
			return false;
	return true;
}

/// Fills in the inputs, the output and the rest of the softened words.
static void add_arguments(struct strip_call *call, const struct dialect *dialect,
			  const argument_list *arguments)
{
	VEC_FOREACH(argument, arguments) {
		if (call->drops_symbols && text_matches(dialect->drops_symbols, argument->word))
			continue;
		bool is_file = argument->word[0] != '-' || !argument->word[1];
		if (is_file && (dialect->is_strip || call->inputs.count == 0)) {
			string_list_add(&call->inputs, argument->word);
			call->last_input_word = call->softened_words.count;
		} else if (is_file || text_matches("@(-o|--output-fi*)", argument->word)) {
			call->has_output = true;
		}
		string_list_add(&call->softened_words, argument->word);
		if (argument->value)
			string_list_add(&call->softened_words, argument->value);
	}
}

struct strip_call strip_call_parse(const char *tool_file, char *const *argv)
{
	struct strip_call call = {0};
	const struct dialect *dialect = dialect_of(tool_file, path_base_name(argv[0]));
	if (!dialect)
		return call;
	call.is_strip = dialect->is_strip;
	AUTO(argument_list_release) argument_list arguments = read_arguments(dialect, argv + 1);
	// An unread response file might name an output, and then the input must not be changed.
	call.names_symbols =
		has_option(&arguments, "@(-N|--strip-sym*)") && !has_option(&arguments, "@*");
	if (is_understood(&arguments) && !has_option(&arguments, KEEPS_NO_CODE)) {
		call.drops_symbols = drops_symbols(dialect, &arguments);
		// They tell apart the static functions of one name.
		string_list_add(&call.softened_words, "--keep-file-symbols");
	}
	if (call.drops_symbols)
		string_list_add(&call.softened_words, "--strip-debug");
	add_arguments(&call, dialect, &arguments);
	return call;
}

void strip_call_release(struct strip_call *call)
{
	string_list_release(&call->inputs);
	string_list_release(&call->softened_words);
}
