#include "cli/profile_input.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/message.h"

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec ? a.tv_nsec > b.tv_nsec : a.tv_sec > b.tv_sec;
}

struct error *profile_input_newest(char **out)
{
	AUTO(globfree) glob_t matches = {0};
	glob("*.hot", 0, NULL, &matches);
	const char *newest = NULL;
	struct timespec newest_time = {0};
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		struct stat info;
		if (stat(matches.gl_pathv[i], &info) != 0 || !S_ISREG(info.st_mode))
			continue;
		if (!newest || is_later(info.st_mtim, newest_time)) {
			newest = matches.gl_pathv[i];
			newest_time = info.st_mtim;
		}
	}
	if (!newest)
		return error_hint(error_new("there is no *.hot file in this folder"),
				  "name a file, or make one with `hotseat trace -- PROGRAM`");
	*out = string_copy(newest);
	return NULL;
}

struct error *profile_input_open(const char *path, struct profile_reader **out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	if (err)
		return err;
	const char *kind = profile_reader_profile(reader)->kind;
	if (strcmp(kind, "trace") != 0)
		return error_hint(
			error_new("%s is a profile of the kind '%s', not a trace", path, kind),
			"open it with the hotseat that wrote it");
	*out = TAKE(reader);
	return NULL;
}

void profile_input_show_progress(struct progress *progress, const char *path,
				 const struct profile_reader *reader)
{
	// Batches can be tiny, and formatting a size for each would take longer than reading them.
	if (clock_now_ns() >= progress->next_draw_ns)
		progress_update(progress, "read %s of %s",
				text_size((double)profile_reader_offset(reader)).text, path);
}

void profile_input_warn_if_cut(const struct profile *profile)
{
	AUTO(memory_release) char *reason = profile_cut_short_reason(profile);
	if (reason)
		message_warn(error_new("this trace is cut short: %s", reason));
}
