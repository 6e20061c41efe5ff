#include "symbols/source_path.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/// Takes the last folder off `path`. Returns false if it has none.
static bool leave_folder(struct buffer *path)
{
	const char *text = buffer_text(path);
	const char *slash = strrchr(text, '/');
	if (!*text || strcmp(slash ? slash + 1 : text, "..") == 0)
		return false;
	path->size = !slash ? 0 : slash == text ? 1 : (size_t)(slash - text);
	return true;
}

static char *without_dots(const char *path)
{
	AUTO(buffer_release) struct buffer clean = {0};
	AUTO(memory_release) char *copy = string_copy(path);
	if (*path == '/')
		buffer_puts(&clean, "/");
	char *rest = copy;
	for (const char *step; (step = strsep(&rest, "/"));) {
		if (!*step || strcmp(step, ".") == 0 ||
		    (strcmp(step, "..") == 0 && leave_folder(&clean)))
			continue;
		if (clean.size > 0 && clean.bytes[clean.size - 1] != '/')
			buffer_puts(&clean, "/");
		buffer_puts(&clean, step);
	}
	return string_copy(buffer_text(&clean));
}

/// Only the file system knows where ".." leads from a symbolic link, as in /bin/../include.
/// Returns NULL if there is nothing to ask it, or no such folder.
static char *follow_parents(const char *path)
{
	const char *last = NULL;
	for (const char *at = path; (at = strstr(at, "/../")); at++)
		last = at;
	if (!last || *path != '/')
		return NULL;
	const char *rest = last + strlen("/..");
	AUTO(memory_release) char *folder = string_copy_prefix(path, rest - path);
	AUTO(memory_release) char *real = realpath(folder, NULL);
	return real ? string_format("%s%s", real, rest) : NULL;
}

char *source_path(const char *folder, const char *name)
{
	AUTO(memory_release)
	char *joined = *name == '/' || !folder || !*folder ? string_copy(name)
							   : string_format("%s/%s", folder, name);
	AUTO(memory_release) char *followed = follow_parents(joined);
	return without_dots(followed ? followed : joined);
}
