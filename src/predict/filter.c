#include "predict/filter.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "predict/name_list.h"
#include "profile/profile.h"
#include "symbols/function_table.h"

/// The copies of a function that are entered by calls. Its .cold part is jumped to, and must not be
/// patched.
#define UFTRACE_CLONES "([.](constprop|isra|part|lto_priv|llvm|specialized)[.][0-9]+)*"
#define SCOREP_KEYWORDS "EXCLUDE INCLUDE MANGLED SCOREP_*"

enum {
	/// uftrace hands all its patterns to the program in one environment variable, and Linux
	/// allows such a string 128 KiB. This leaves room for the variable's name.
	UFTRACE_MAX_PATTERN_BYTES = 128 * 1024 - 64
};

const char *const FILTER_FORMAT_NAMES[FILTER_FORMAT_COUNT + 1] = {
	[FILTER_SCOREP] = "scorep",
	[FILTER_UFTRACE] = "uftrace",
	[FILTER_XRAY] = "xray",
	[FILTER_LIST] = "list",
};

/// A symbol that the tracer may know a selected function by.
struct choice {
	const char *symbol;
	const char *module;
};

struct choices {
	/// Hottest first, and then the aliases.
	VEC(struct choice) list;
	struct string_table strings;
};

static void choices_release(struct choices *choices)
{
	vec_release(&choices->list);
	string_table_release(&choices->strings);
}

/// A tracer takes any one of the symbols at an address, such as either variant of a constructor.
static void add_aliases(struct choices *choices, const struct prediction *prediction,
			const char *module)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	// IR and sources have no symbol table, and name each function as the compiler does.
	error_free(elf_file_open(module, &file));
	if (!file)
		return;
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	AUTO(memory_release) bool *is_selected = memory_new(table->functions.count, sizeof(bool));
	VEC_FOREACH(function, &prediction->functions) {
		uint32_t index = function_table_find(table, function->symbol);
		if (function->selected && strcmp(function->module, module) == 0 &&
		    index != NO_INDEX)
			is_selected[index] = true;
	}
	for (size_t name = 0; name < table->names.strings.count; name++) {
		const char *alias = table->names.strings.items[name];
		uint32_t index = table->by_name[name];
		if (index != NO_INDEX && is_selected[index] &&
		    strcmp(alias, table->functions.items[index].symbol) != 0)
			VEC_PUSH(&choices->list,
				 (struct choice){string_table_keep(&choices->strings, alias),
						 module});
	}
}

static struct choices choose(const struct prediction *prediction, bool with_aliases)
{
	struct choices choices = {0};
	AUTO(string_table_release) struct string_table modules = {0};
	VEC_FOREACH(function, &prediction->functions)
		if (function->selected) {
			VEC_PUSH(&choices.list,
				 (struct choice){function->symbol, function->module});
			string_table_intern(&modules, function->module);
		}
	for (size_t i = 0; with_aliases && i < modules.strings.count; i++)
		add_aliases(&choices, prediction,
			    string_table_keep(&choices.strings, modules.strings.items[i]));
	return choices;
}

/// Appends a pattern for `text`. Bytes in `bracketed` stand in brackets. Other punctuation has no
/// spelling that is safe in every tracer's file, and becomes the wildcard for one byte.
static void append_pattern(struct buffer *out, const char *text, const char *bracketed,
			   char wildcard)
{
	while (*text) {
		size_t length = utf8_character_length(text);
		if (strchr(bracketed, *text))
			buffer_printf(out, "[%c]", *text);
		else if (length > 1 || isalnum((unsigned char)*text) || strchr("_.$", *text))
			buffer_append(out, text, length);
		else
			buffer_u8(out, (uint8_t)wildcard);
		text += length > 0 ? length : 1;
	}
}

/// The caller frees the result.
static char *glob_of(const char *symbol)
{
	AUTO(buffer_release) struct buffer glob = {0};
	append_pattern(&glob, symbol, "*?[", '?');
	return string_copy(buffer_text(&glob));
}

/// Score-P and XRay instrument in the compiler, where an OpenMP region belongs to its function, or
/// at least has another name. The caller frees the result.
static char *host_glob_of(const char *symbol)
{
	AUTO(memory_release) char *host = string_copy_prefix(symbol, symbol_host_length(symbol));
	return glob_of(host);
}

/// Each of these returns the line for one symbol, for the caller to free.
typedef char *line_maker(struct choice choice);

static char *scorep_line(struct choice choice)
{
	AUTO(memory_release) char *glob = host_glob_of(choice.symbol);
	if (name_list_matches(SCOREP_KEYWORDS, glob))
		return string_format("    [%c]%s %s.*", glob[0], glob + 1, glob);
	return string_format("    %s %s.*", glob, glob);
}

static char *uftrace_pattern(struct choice choice)
{
	AUTO(buffer_release) struct buffer pattern = {0};
	buffer_puts(&pattern, "^");
	append_pattern(&pattern, choice.symbol, "*?[.$", '.');
	buffer_puts(&pattern, UFTRACE_CLONES "$");
	return string_copy(buffer_text(&pattern));
}

/// uftrace patches only the program itself, unless it is given the start of a library's name.
static char *uftrace_library(struct choice choice)
{
	if (module_is_program(&(struct module){.path = choice.module}))
		return string_copy("");
	const char *name = path_base_name(choice.module);
	int length = 0;
	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_.+-", name[length])))
		length++;
	return string_format("@%.*s", length, name);
}

static char *uftrace_line(struct choice choice)
{
	AUTO(memory_release) char *pattern = uftrace_pattern(choice);
	AUTO(memory_release) char *library = uftrace_library(choice);
	return string_format("-P %s%s -F %s", pattern, library, pattern);
}

static char *xray_line(struct choice choice)
{
	AUTO(memory_release) char *glob = host_glob_of(choice.symbol);
	bool is_region = choice.symbol[symbol_host_length(choice.symbol)] != '\0';
	return string_format("fun:%s%s", glob, is_region ? ".omp_outlined*" : "");
}

static char *list_line(struct choice choice)
{
	return glob_of(choice.symbol);
}

struct syntax {
	const char *head;
	line_maker *line;
	const char *tail;
};

static const struct syntax SYNTAXES[FILTER_FORMAT_COUNT] = {
	[FILTER_SCOREP] = {"# From hotseat predict. Name this file in SCOREP_FILTERING_FILE.\n"
			   "SCOREP_REGION_NAMES_BEGIN\n"
			   "  EXCLUDE *\n"
			   "  INCLUDE MANGLED\n",
			   scorep_line, "SCOREP_REGION_NAMES_END\n"},
	// -P patches a function. In a build with -pg all are traced already: there -F picks it, and
	// the depth leaves out its callees.
	[FILTER_UFTRACE] = {"# From hotseat predict. Give this file to uftrace record --opt-file.\n"
			    "--demangle=no\n"
			    "--match=regex\n"
			    "--depth=1\n",
			    uftrace_line, ""},
	[FILTER_XRAY] = {"# From hotseat predict. Give this file to clang -fxray-attr-list.\n"
			 "[always]\n",
			 xray_line, "[never]\nfun:*\n"},
	[FILTER_LIST] = {"", list_line, ""},
};

static struct error *check_uftrace_size(const struct string_table *lines)
{
	size_t size = 0;
	VEC_FOREACH(line, &lines->strings)
		size += strcspn(*line + strlen("-P "), " ") + strlen(";");
	if (size <= UFTRACE_MAX_PATTERN_BYTES)
		return NULL;
	return error_hint(error_new("the patterns take %s, and uftrace can pass on only 128 KiB",
				    text_size((double)size).text),
			  "select fewer functions with --top");
}

struct error *filter_write(const struct prediction *prediction, enum filter_format format,
			   struct buffer *out)
{
	if (prediction->selected_count == 0)
		return error_hint(error_new("every function is excluded"), "exclude less with -x");
	AUTO(choices_release) struct choices choices = choose(prediction, format != FILTER_LIST);
	AUTO(string_table_release) struct string_table lines = {0};
	VEC_FOREACH(choice, &choices.list) {
		AUTO(memory_release) char *line = SYNTAXES[format].line(*choice);
		string_table_intern(&lines, line);
	}
	struct error *err = format == FILTER_UFTRACE ? check_uftrace_size(&lines) : NULL;
	if (err)
		return err;
	buffer_puts(out, SYNTAXES[format].head);
	VEC_FOREACH(line, &lines.strings)
		buffer_printf(out, "%s\n", *line);
	buffer_puts(out, SYNTAXES[format].tail);
	return NULL;
}

void filter_find_namesakes(const struct prediction *prediction, enum filter_format format,
			   string_list *out)
{
	AUTO(pattern_set_release) struct pattern_set chosen = {0};
	VEC_FOREACH(function, &prediction->functions)
		if (function->selected) {
			AUTO(memory_release) char *glob = glob_of(function->symbol);
			pattern_set_add(&chosen, glob);
		}
	VEC_FOREACH(function, &prediction->functions) {
		// Only hotseat trace matches source names too.
		const char *name = format == FILTER_LIST ? function->name : function->symbol;
		struct pattern_module module = {.base_name = path_base_name(function->module)};
		if (!function->selected &&
		    pattern_set_match(&chosen, module, function->symbol, name))
			string_list_add(out, function->name);
	}
}
