#include "capture/build.h"

#include "base/file.h"
#include "base/preload.h"
#include "capture/child.h"
#include "wire/capture.h"

static struct error *add_interception(string_list *settings)
{
	struct error *err = preload_settings(CAPTURE_LIBRARY_NAME, settings);
	if (err)
		return err;
	AUTO(memory_release) char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return error_errno("cannot find hotseat itself");

	string_list_adopt(settings, string_format(CAPTURE_PROGRAM_VARIABLE "=%s", self));
	// A cached object has no IR, and one with IR does not belong in the user's cache.
	string_list_add(settings, "CCACHE_DISABLE=1");
	return NULL;
}

struct error *capture_build(char *const *argv, struct build_summary *summary,
			    struct capture_outcome *out)
{
	*out = (struct capture_outcome){0};
	AUTO(string_list_release) string_list settings = {0};
	struct error *err = add_interception(&settings);
	if (err)
		return err;

	AUTO(scratch_folder_release) char *scratch = NULL;
	AUTO(memory_release) char *journal = NULL;
	if (summary) {
		if ((err = scratch_folder_new(&scratch)))
			return err;
		journal = string_format("%s/journal", scratch);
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
