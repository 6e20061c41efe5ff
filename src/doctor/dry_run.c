#include "doctor/dry_run.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/process.h"

/// The rest of the first line that has `marker`, or NULL. The caller frees it.
static char *text_after(const char *text, const char *marker)
{
	const char *start = strstr(text, marker);
	if (!start)
		return NULL;
	start += strlen(marker);
	return string_format("%.*s", (int)strcspn(start, "\n"), start);
}

static struct error *explain(const char *name, struct process_output *output)
{
	const char *complaint = strstr(buffer_text(&output->standard_error), "hotseat: error: ");
	AUTO(memory_release) char *message = complaint ? text_after(complaint, "error: ") : NULL;
	AUTO(memory_release) char *hint = complaint ? text_after(complaint, "hint: ") : NULL;
	struct error *err = message ? error_new("%s", message)
				    : error_new("a trial ended with status %d", output->status);
	return hint ? error_hint(err, "%s", hint)
		    : error_hint(err, "run `hotseat %s -- true` to see more", name);
}

struct error *dry_run_command(const char *const *words)
{
	AUTO(scratch_folder_release) char *folder = NULL;
	struct error *err = scratch_folder_new(&folder);
	if (err)
		return error_hint(err, "set TMPDIR to a folder that you can write to");

	AUTO(vec_release) VEC(const char *) argv = {0};
	VEC_PUSH(&argv, "/proc/self/exe");
	for (const char *const *word = words; *word; word++)
		VEC_PUSH(&argv, *word);
	VEC_PUSH(&argv, "--");
	VEC_PUSH(&argv, "true");
	VEC_PUSH(&argv, NULL);

	char *settings[] = {"DEBUGINFOD_URLS=", NULL};
	AUTO(fd_close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO(process_output_release) struct process_output output = {0};
	err = process_capture(&(struct process_options){.argv = (char *const *)argv.items,
							.settings = settings,
							.folder = folder,
							.stdin_fd = nothing},
			      &output);
	if (err)
		return error_hint(err, "mount /proc");
	return output.status == 0 ? NULL : explain(words[0], &output);
}
