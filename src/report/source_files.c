#include "report/source_files.h"

#include <limits.h>
#include <string.h>

#include "base/file.h"

static char *resolve_within(const char *folder, const char *path)
{
	AUTO(memory_release) char *real = realpath(path, NULL);
	size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
	if (!real || strncmp(real, folder, length) != 0 || real[length] != '/' ||
	    strstr(real + length, "/.") || !path_is_regular_file(real))
		return NULL;
	return TAKE(real);
}

char *source_find_in_folders(const string_list *folders, const char *path)
{
	VEC_FOREACH(folder, folders) {
		char *found = *path == '/' ? resolve_within(*folder, path) : NULL;
		if (found)
			return found;
	}
	if (strlen(path) >= PATH_MAX)
		return NULL;
	for (const char *end = path; end; end = strchr(end, '/')) {
		end += strspn(end, "/");
		VEC_FOREACH(folder, folders) {
			AUTO(memory_release) char *candidate = string_format("%s/%s", *folder, end);
			char *found = resolve_within(*folder, candidate);
			if (found)
				return found;
		}
	}
	return NULL;
}
