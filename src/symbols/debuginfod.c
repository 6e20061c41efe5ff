#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY_NAME "libdebuginfod.so.1"

struct debuginfod_client;

struct error *debuginfod_fetch(const char *build_id, char **path)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !*servers)
		return NULL;

	// It stays loaded: libcurl cannot be unloaded safely.
	void *library = dlopen(LIBRARY_NAME, RTLD_LAZY);
	struct debuginfod_client *(*begin)(void) =
		library ? dlsym(library, "debuginfod_begin") : NULL;
	struct debuginfod_client *client = begin ? begin() : NULL;
	if (!client)
		return error_hint(
			error_new("DEBUGINFOD_URLS is set, but " LIBRARY_NAME " does not load"),
			"install libdebuginfod1");

	int (*find)(struct debuginfod_client *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(struct debuginfod_client *) = dlsym(library, "debuginfod_end");
	// A length of 0 says that the build id is in hexadecimal.
	int result = find(client, build_id, 0, path);
	end(client);
	if (result >= 0)
		close(result);
	if (result >= 0 || result == -ENOENT)
		return NULL;
	errno = -result;
	return error_hint(error_errno("cannot download its debug file"), "check DEBUGINFOD_URLS");
}
