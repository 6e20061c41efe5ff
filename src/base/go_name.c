#include "base/go_name.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/variant_name.h"

#define SHAPE_PREFIX "go.shape."

static const char *const library_folders[] = {
	"archive",  "bufio",   "bytes",	  "cmp",      "compress", "container", "context", "crypto",
	"database", "debug",   "embed",	  "encoding", "errors",	  "expvar",    "flag",	  "fmt",
	"go",	    "hash",    "html",	  "image",    "index",	  "internal",  "io",	  "iter",
	"log",	    "maps",    "math",	  "mime",     "net",	  "os",	       "path",	  "plugin",
	"reflect",  "regexp",  "runtime", "slices",   "sort",	  "strconv",   "strings", "sync",
	"syscall",  "testing", "text",	  "time",     "unicode",  "unique",    "weak",
};

/// Import paths are also in type arguments, so the function's own ends before any bracket.
static size_t head_length(const char *name)
{
	return strcspn(name, "([");
}

static const char *after_last_slash(const char *name)
{
	const char *slash = memrchr(name, '/', head_length(name));
	return slash ? slash + 1 : name;
}

/// C compilers put dots into the names of what they split off, and so do we for nameless code.
static bool has_generated_suffix(const char *name)
{
	static const char *const marks[] = {"._omp_",	   ".omp_",	    ".isra.",	   ".part.",
					    ".llvm.",	   ".lto_priv.",    ".constprop.", ".cold.",
					    ".localalias", ".specialized.", ".__uniq.",	   "+0x"};
	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
		if (strstr(name, marks[i]))
			return true;
	// A nested function is "inner.0".
	return text_ends_with(name, ".cold") || isdigit((unsigned char)strchr(name, '.')[1]);
}

bool name_is_of_go(const char *name)
{
	const char *package = after_last_slash(name);
	return *name != '/' && *package != '.' && memchr(package, '.', head_length(package)) &&
	       strcspn(name, " <") >= head_length(name) && !strstr(name, "::") &&
	       !has_generated_suffix(package) && !variant_name_base_length(name);
}

const char *go_name_skip_path(const char *name)
{
	return name_is_of_go(name) ? after_last_slash(name) : name;
}

const char *go_name_skip_long_path(const char *name)
{
	return memchr(name, '.', strcspn(name, "/")) ? go_name_skip_path(name) : name;
}

bool go_path_is_of_library(const char *path)
{
	size_t length = strcspn(path, "/");
	for (size_t i = 0; i < ARRAY_LENGTH(library_folders); i++)
		if (strlen(library_folders[i]) == length &&
		    strncmp(path, library_folders[i], length) == 0)
			return true;
	return false;
}

bool go_function_is_of_library(const char *name, const char *file)
{
	if (!text_ends_with(file, ".go") && !text_ends_with(file, ".s"))
		return false;
	// Some of its assembly code is in no package.
	if (!name_is_of_go(name))
		return strstr(file, "runtime/") || strstr(file, "internal/bytealg/");
	AUTO(memory_release)
	char *path = string_copy_prefix(name, strchr(after_last_slash(name), '.') - name);
	return go_path_is_of_library(path) || text_starts_with(path, "vendor/");
}

/// Puts `stand_in` for each outermost pair of the two brackets, with what is between them.
static char *replace_groups(const char *name, const char brackets[2], const char *stand_in)
{
	AUTO(buffer_release) struct buffer out = {0};
	size_t depth = 0;
	for (const char *text = name; *text; text++) {
		if (*text == brackets[0] && depth++ == 0)
			buffer_puts(&out, stand_in);
		else if (depth == 0)
			buffer_append(&out, text, 1);
		else if (*text == brackets[1])
			depth--;
	}
	return string_copy(depth == 0 ? buffer_text(&out) : name);
}

char *go_name_plain(const char *name)
{
	if (!name_is_of_go(name))
		return string_copy(name);
	char *plain = replace_groups(after_last_slash(name), "[]", "");
	size_t length = 0;
	for (const char *text = plain; *text; text++)
		if (!strchr("(*)", *text))
			plain[length++] = *text;
	plain[length] = '\0';
	return plain;
}

char *go_name_without_type_arguments(const char *name)
{
	return name_is_of_go(name) ? replace_groups(name, "[]", "[...]") : string_copy(name);
}

char *go_name_of_symbol(const char *symbol)
{
	if (!strstr(symbol, SHAPE_PREFIX))
		return string_copy(symbol);
	AUTO(memory_release) char *name = replace_groups(symbol, "{}", "{...}");
	AUTO(buffer_release) struct buffer out = {0};
	const char *rest = name;
	for (const char *prefix; (prefix = strstr(rest, SHAPE_PREFIX));
	     rest = prefix + strlen(SHAPE_PREFIX))
		buffer_append(&out, rest, prefix - rest);
	buffer_puts(&out, rest);
	return string_copy(buffer_text(&out));
}
