#include "capture/strip.h"

#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/journal.h"
#include "symbols/elf_file.h"

#define LONG_DROPS "--strip-@(all|all-gnu|unneeded|sections|non-alloc)|--discard-all"
#define NAMES_SYMBOLS "@(-N|--strip-symbol?(s))"
#define DROPS_SINGLE_SYMBOLS "@(-N|--strip-symbol?(s)?(=*)|-X|--discard-locals)"
#define KEEPS_NO_CODE "--@(only-keep-debug|extract-dwo)"
#define HARMLESS_MODE "@(-[gSd]|--strip-debug|--strip-dwo|--no-strip-all)"
/// Does nothing, but strip removes every symbol unless it is told something else to remove.
#define IDLE_OPTION "--strip-symbol=hotseat.none"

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

static bool matches(const char *pattern, const char *word)
{
	return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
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
		bool has_value = matches(NAMES_SYMBOLS, word) && **next;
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

static bool has_option(const argument_list *arguments, const char *pattern)
{
	VEC_FOREACH(argument, arguments)
		if (matches(pattern, argument->word))
			return true;
	return false;
}

/// The files of the command that may hold code to trace.
struct targets {
	string_list paths;
	bool have_kept_relocations;
};

static void targets_release(struct targets *targets)
{
	string_list_release(&targets->paths);
}

static void add_if_target(struct targets *targets, const char *path)
{
	if (!path_is_regular_file(path))
		return;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	if (file || file_is_static_library(path))
		string_list_add(&targets->paths, path);
	GElf_Shdr header;
	if (file && elf_file_header(file)->e_type != ET_REL)
		targets->have_kept_relocations |=
			elf_file_find_section(file, ".rela.text", &header) != NULL;
}

static struct targets find_targets(const struct dialect *dialect, const argument_list *arguments)
{
	struct targets targets = {0};
	// The second file of objcopy is its output.
	VEC_FOREACH(argument, arguments)
		if (dialect->is_strip || targets.paths.count == 0)
			add_if_target(&targets, argument->word);
	return targets;
}

static bool strips_by_default(const struct dialect *dialect, const argument_list *arguments)
{
	return dialect->is_strip && !has_option(arguments, HARMLESS_MODE) &&
	       !has_option(arguments, DROPS_SINGLE_SYMBOLS);
}

static void add_arguments(const struct dialect *dialect, const argument_list *arguments,
			  const struct targets *targets, string_list *out)
{
	VEC_FOREACH(argument, arguments) {
		if (matches(dialect->drops_symbols, argument->word))
			continue;
		if (targets->have_kept_relocations &&
		    matches(DROPS_SINGLE_SYMBOLS, argument->word)) {
			string_list_add(out, IDLE_OPTION);
			continue;
		}
		string_list_add(out, argument->word);
		if (argument->value)
			string_list_add(out, argument->value);
	}
}

void strip_command_soften(const char *tool_file, char *const *argv, string_list *out)
{
	const struct dialect *dialect = dialect_of(tool_file, path_base_name(argv[0]));
	AUTO(argument_list_release) argument_list arguments = {0};
	for (char *const *next = argv + 1; dialect && *next;)
		read_argument(dialect, &next, &arguments);
	AUTO(targets_release) struct targets targets = find_targets(dialect, &arguments);
	if (targets.paths.count == 0 || has_option(&arguments, KEEPS_NO_CODE)) {
		string_list_add_all(out, argv);
		return;
	}

	string_list_add(out, argv[0]);
	// They tell apart the static functions of one name.
	string_list_add(out, "--keep-file-symbols");
	if (has_option(&arguments, dialect->drops_symbols) ||
	    strips_by_default(dialect, &arguments)) {
		string_list_add(out, "--strip-debug");
		VEC_FOREACH(path, &targets.paths)
			journal_report(JOURNAL_SYMBOLS_KEPT, *path, NULL);
	}
	add_arguments(dialect, &arguments, &targets, out);
}
