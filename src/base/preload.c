#include "base/preload.h"

#include <string.h>

#include "base/file.h"
#include "base/process.h"

static void extend_variable(string_list *settings, const char *name, const char *value)
{
	const char *old = getenv(name);
	string_list_adopt(settings, old && *old ? string_format("%s=%s:%s", name, old, value)
						: string_format("%s=%s", name, value));
}

struct error *preload_settings(const char *library, string_list *settings)
{
	AUTO(memory_release) char *path = NULL;
	struct error *err = process_private_file(library, &path);
	if (err)
		return err;
	if (strchr(path, ':'))
		return error_hint(error_new("the dynamic loader cannot preload %s", path),
				  "move hotseat to a folder with no colon in its path");

	// Spaces separate the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
	if (strchr(path, ' ')) {
		AUTO(memory_release) char *folder = path_folder(path);
		extend_variable(settings, "LD_LIBRARY_PATH", folder);
		extend_variable(settings, "LD_PRELOAD", library);
	} else {
		extend_variable(settings, "LD_PRELOAD", path);
	}
	// AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc().
	extend_variable(settings, "ASAN_OPTIONS", "verify_asan_link_order=0");
	return NULL;
}
