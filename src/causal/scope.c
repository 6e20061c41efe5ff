#include "causal/scope.h"

#include <string.h>

#include "base/go_name.h"
#include "base/text.h"
#include "profile/module_path.h"

/// Where toolchains and package managers keep sources, and what compilers call generated code.
static const char *const foreign_sources[] = {
	"/usr/include/%",   "/usr/local/include/%", "/usr/lib/%",
	"/usr/share/%",	    "%/include/c++/%",	    "%/lib/gcc/%",
	"%/lib/clang/%",    "%/sysroot/usr/%",	    "%/libgcc/%",
	"%/libstdc++-v3/%", "%/sysdeps/%",	    "/rustc/%",
	"/rust/deps/%",	    "%/.cargo/registry/%",  "<%>",
	"hotseat.h",	    "hotseat.f90",	    "coz.h",
};

static const char *const foreign_go_sources[] = {
	"%/pkg/mod/%",
	"%@v%/%",
	"vendor/%",
	"_cgo_%",
	"%.cgo2.c",
	"cgo-gcc-%",
	"cgo-generated-%",
	"gcc_%.c",
	"gcc_%.S",
	"_testmain.go",
	"hotseat_linux_amd64.%",
	"hotseat.go",
};

static bool matches_whole(const char *pattern, const char *text)
{
	const char *after_wildcard = NULL;
	const char *wildcard_end = NULL;
	while (*text) {
		if (*pattern == '%') {
			after_wildcard = ++pattern;
			wildcard_end = text;
		} else if (*pattern == *text) {
			pattern++;
			text++;
		} else if (after_wildcard) {
			pattern = after_wildcard;
			text = ++wildcard_end;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "%")] == '\0';
}

bool scope_pattern_matches(const char *pattern, const char *path)
{
	while (text_starts_with(pattern, "./"))
		pattern += strlen("./");
	for (const char *rest = path; !matches_whole(pattern, rest); rest++) {
		rest = strchr(rest, '/');
		if (!rest)
			return false;
	}
	return true;
}

static bool matches_any(const char *const *patterns, size_t count, const char *path)
{
	for (size_t i = 0; i < count; i++)
		if (scope_pattern_matches(patterns[i], path))
			return true;
	return false;
}

static bool is_system_library(const char *path)
{
	static const char *const others[] = {"/usr/local/lib/", "/usr/local/lib64/", "["};
	return module_path_is_stock(path) || TEXT_STARTS_WITH_ANY(path, others) ||
	       strstr(path, "/lib/hotseat/");
}

bool scope_has_module(const struct scope *scope, const char *path, bool is_program)
{
	if (scope->binaries.count == 0)
		return is_program || !is_system_library(path);
	VEC_FOREACH(pattern, &scope->binaries)
		if (strcmp(*pattern, SCOPE_MAIN) == 0 ? is_program
						      : scope_pattern_matches(*pattern, path))
			return true;
	return false;
}

static bool is_of_go_itself(const char *path, const char *go_root)
{
	return *go_root ? text_starts_with(path, go_root) : go_path_is_of_library(path);
}

bool scope_has_source(const struct scope *scope, const char *path, const char *go_root)
{
	if (scope->sources.count > 0)
		return matches_any((const char *const *)scope->sources.items, scope->sources.count,
				   path);
	if (matches_any(foreign_sources, ARRAY_LENGTH(foreign_sources), path))
		return false;
	return !go_root ||
	       !(is_of_go_itself(path, go_root) ||
		 matches_any(foreign_go_sources, ARRAY_LENGTH(foreign_go_sources), path));
}

void scope_release(struct scope *scope)
{
	string_list_release(&scope->binaries);
	string_list_release(&scope->sources);
}
