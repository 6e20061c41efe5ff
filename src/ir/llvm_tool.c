#include "ir/llvm_tool.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/process.h"

#define VERSION HOTSEAT_LLVM_VERSION

static const struct {
	const char *variable;
	/// In Debian, the package has the name of the first candidate.
	const char *candidates[8];
} tools[] = {
	[LLVM_TOOL_CLANG] = {"HOTSEAT_CLANG",
			     {"clang-" VERSION, "/usr/lib/llvm-" VERSION "/bin/clang", "clang"}},
	[LLVM_TOOL_FLANG] = {"HOTSEAT_FLANG",
			     {"flang-" VERSION, "flang-new-" VERSION,
			      "/usr/lib/llvm-" VERSION "/bin/flang-new", "flang-new", "flang"}},
};

static bool find_candidate(const char *name, char **out)
{
	AUTO(memory_release) char *path = NULL;
	AUTO(error_release) struct error *err = process_find(name, &path);
	// The tool runs in another folder.
	AUTO(memory_release) char *absolute = err ? NULL : realpath(path, NULL);
	// A link to ccache stands in for the tool, but takes no front-end options.
	if (!absolute || strcmp(path_base_name(absolute), "ccache") == 0)
		return false;
	*out = TAKE(absolute);
	return true;
}

struct error *llvm_tool_find(enum llvm_tool tool, char **out)
{
	const char *variable = tools[tool].variable;
	const char *package = tools[tool].candidates[0];
	const char *chosen = getenv(variable);
	struct error *err;
	if (chosen && *chosen) {
		if (find_candidate(chosen, out))
			return NULL;
		err = error_new("%s names %s, which cannot be run", variable, chosen);
	} else {
		for (const char *const *name = tools[tool].candidates; *name; name++)
			if (find_candidate(*name, out))
				return NULL;
		err = error_new("%s is not installed", package);
	}
	err->system_code = ENOENT;
	return error_hint(err, "install the package %s, or set %s to the program", package,
			  variable);
}

struct error *llvm_helper_find(char **out)
{
	AUTO(error_release) struct error *missing = process_private_file("hotseat-llvm", out);
	if (!missing)
		return NULL;
	struct error *err = error_new("the part of hotseat that reads LLVM's IR is not installed");
	err->system_code = ENOPKG;
	return error_hint(err, "install the package hotseat-llvm, or install llvm-" VERSION
			       "-dev and build hotseat again");
}
