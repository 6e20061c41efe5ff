#include "report/source_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"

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

struct source_text source_text_read_file(const struct profile *profile, const struct frame *frame)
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

struct source_text source_text_read(const struct profile *profile, const struct frame *frame)
{
	if (!profile_is_imported(profile))
		return source_text_read_file(profile, frame);
	return (struct source_text){
		.problem = string_copy("the files that another tool's profile names are read only "
				       "for --html with --source-dir")};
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
