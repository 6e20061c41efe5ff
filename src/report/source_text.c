#include "report/source_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/source_files.h"

#define MAX_SOURCE_BYTES 100e6

static bool changed_since_run(const struct profile *profile, time_t changed)
{
	const char *date = profile_text(profile, FACT_OF_RUN, 0, FACT_DATE);
	struct tm start = {0};
	return date && strptime(date, "%FT%TZ", &start) && changed > timegm(&start);
}

static char *find_staleness(const struct profile *profile, const struct frame *frame,
			    time_t changed)
{
	if (changed_since_run(profile, changed))
		return string_copy("it is newer than the run, so its lines may have moved");
	struct module_id module = profile->functions.items[frame->function.index].module;
	const char *module_path = profile->modules.items[module.index].path;
	struct stat built;
	if (stat(module_path, &built) == 0 && changed > built.st_mtime)
		return string_format("it is newer than %s, so its lines may have moved",
				     path_base_name(module_path));
	return NULL;
}

static struct source_text read_file(const struct profile *profile, const struct frame *frame)
{
	struct source_text text = {0};
	struct stat info;
	if (stat(frame->file, &info) != 0) {
		text.problem = string_format("it cannot be read: %s", strerror(errno));
	} else if (!S_ISREG(info.st_mode) || (double)info.st_size > MAX_SOURCE_BYTES) {
		text.problem = string_format("it is not a file of at most %s",
					     text_size(MAX_SOURCE_BYTES).text);
	} else {
		AUTO(error_release) struct error *err = file_read_lines(frame->file, &text.lines);
		text.problem = err ? string_copy(err->message)
				   : find_staleness(profile, frame, info.st_mtime);
	}
	return text;
}

struct source_text source_text_find(const struct profile *profile, const struct frame *frame,
				    bool is_trusted, const string_list *folders)
{
	bool has_folders = folders && folders->count > 0;
	if (is_trusted && (!has_folders || access(frame->file, F_OK) == 0))
		return read_file(profile, frame);
	if (!has_folders)
		return (struct source_text){
			.problem = string_copy(
				"the profile was not made here, so it takes --source-dir"),
			.needs_folder = true};
	AUTO(memory_release) char *found = source_find_in_folders(folders, frame->file);
	if (!found)
		return (struct source_text){
			.problem = string_copy("it is in no folder that --source-dir named")};

	struct frame moved = *frame;
	moved.file = found;
	struct source_text text = read_file(profile, &moved);
	if (!text.problem && !file_is_same(found, frame->file)) {
		text.problem =
			string_format("it was found as %s, which may be another version", found);
		text.has_only_moved = true;
	}
	return text;
}

struct source_text source_text_read(const struct profile *profile, const struct frame *frame,
				    const string_list *folders)
{
	return source_text_find(profile, frame, !profile_is_imported(profile), folders);
}

const char *source_text_line(const struct source_text *text, uint32_t line)
{
	return line > 0 && line <= text->lines.count ? text->lines.items[line - 1] : NULL;
}

void source_text_release(struct source_text *text)
{
	string_list_release(&text->lines);
	free(text->problem);
}
