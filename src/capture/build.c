#include "capture/build.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/child.h"
#include "wire/capture.h"

/// LD_PRELOAD has no way to quote these.
#define PRELOAD_SEPARATORS " :"

/// Puts `value` in front of what the variable holds already.
static void add_prefix_setting(string_list *settings, const char *name, const char *value)
{
	const char *old = getenv(name);
	string_list_adopt(settings, old && *old ? string_format("%s=%s:%s", name, value, old)
						: string_format("%s=%s", name, value));
}

static struct error *find_preloadable_library(const char *scratch, char **out)
{
	AUTO(memory_release) char *library = NULL;
	struct error *err = process_private_file(CAPTURE_LIBRARY_NAME, &library);
	if (err)
		return err;
	if (!strpbrk(library, PRELOAD_SEPARATORS)) {
		*out = TAKE(library);
		return NULL;
	}

	AUTO(memory_release) char *alias = string_format("%s/%s", scratch, CAPTURE_LIBRARY_NAME);
	if (strpbrk(alias, PRELOAD_SEPARATORS) || symlink(library, alias) != 0)
		return error_hint(error_new("cannot preload %s", library),
				  "set TMPDIR to a folder with no space or colon in its path");
	*out = TAKE(alias);
	return NULL;
}

static struct error *add_interception(const char *scratch, string_list *settings)
{
	AUTO(memory_release) char *library = NULL;
	struct error *err = find_preloadable_library(scratch, &library);
	if (err)
		return err;
	AUTO(memory_release) char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return error_errno("cannot find hotseat itself");

	string_list_adopt(settings, string_format(CAPTURE_PROGRAM_VARIABLE "=%s", self));
	add_prefix_setting(settings, "LD_PRELOAD", library);
	add_prefix_setting(settings, "ASAN_OPTIONS", CAPTURE_ASAN_OPTIONS);
	// A cached object has no IR, and one with IR does not belong in the user's cache.
	string_list_add(settings, "CCACHE_DISABLE=1");
	return NULL;
}

struct error *capture_build(char *const *argv, struct build_summary *summary,
			    struct capture_outcome *out)
{
	*out = (struct capture_outcome){0};
	AUTO(scratch_folder_release) char *scratch = NULL;
	struct error *err = scratch_folder_new(&scratch);
	if (err)
		return err;
	AUTO(string_list_release) string_list settings = {0};
	if ((err = add_interception(scratch, &settings)))
		return err;

	AUTO(memory_release) char *journal = string_format("%s/journal", scratch);
	if (summary) {
		if ((err = file_replace(journal, "", 0)))
			return err;
		string_list_adopt(&settings, string_format(JOURNAL_VARIABLE "=%s", journal));
	}

	pid_t pid = 0;
	err = child_start(&(struct process_options){.argv = argv, .settings = settings.items},
			  &pid);
	if (err) {
		out->failed_to_start = true;
		return err;
	}
	out->status = child_wait(pid);
	out->has_run = true;
	return summary ? journal_read(journal, summary) : NULL;
}
