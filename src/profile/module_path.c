#include "profile/module_path.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

char *module_path_undeleted(const char *path)
{
	size_t mark = text_ends_with(path, MODULE_PATH_DELETED) ? strlen(MODULE_PATH_DELETED) : 0;
	return string_copy_prefix(path, strlen(path) - mark);
}

bool module_path_is_fileless(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",	  "/dev/zero", "/memfd:", "/SYSV",
		"/anon_hugepage", "[heap]",    "[stack",  "[anon",
	};
	return !*path || TEXT_STARTS_WITH_ANY(path, prefixes);
}

bool module_path_is_stock(const char *path)
{
	static const char *const folders[] = {
		"/lib/",       "/lib32/",     "/lib64/",       "/usr/lib/",
		"/usr/lib32/", "/usr/lib64/", "/usr/libexec/",
	};
	return TEXT_STARTS_WITH_ANY(path, folders);
}

bool module_path_is_c_library(const char *path)
{
	static const char *const prefixes[] = {"libc.so", "libc-2.", "ld-linux", "ld-2.",
					       "ld-musl"};
	return TEXT_STARTS_WITH_ANY(path_base_name(path), prefixes);
}
