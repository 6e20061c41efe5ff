#include "capture/journal.h"

#include <fcntl.h>

#include "base/cursor.h"
#include "base/file.h"

void journal_report(enum journal_event event, const char *path, const char *detail)
{
	const char *journal = getenv(JOURNAL_VARIABLE);
	AUTO(fd_close) int fd = journal ? open(journal, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	// One write, so that the entries of a parallel build do not mix.
	AUTO(buffer_release) struct buffer entry = {0};
	buffer_u8(&entry, event);
	buffer_string(&entry, path);
	buffer_string(&entry, detail ? detail : "");
	if (!fd_write_all(fd, entry.bytes, entry.size))
		return; // A full disk is for the compiler to report.
}

static void add_source(struct build_summary *summary, const char *path, bool has_ir,
		       const char *detail)
{
	uint32_t index = string_table_intern(&summary->paths, path);
	struct source_outcome outcome = {summary->paths.strings.items[index], has_ir,
					 string_table_keep(&summary->details, detail)};
	if (index == summary->sources.count)
		VEC_PUSH(&summary->sources, outcome);
	else if (summary->sources.items[index].has_ir)
		summary->sources.items[index] = outcome;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct source_outcome *)left)->path,
		      ((const struct source_outcome *)right)->path);
}

struct error *journal_read(const char *path, struct build_summary *out)
{
	AUTO(buffer_release) struct buffer contents = {0};
	struct error *err = file_read(path, &contents);
	if (err)
		return err;

	struct cursor in = cursor_over(contents.bytes, contents.size);
	uint8_t event;
	const char *subject, *detail;
	while (cursor_u8(&in, &event) && cursor_string(&in, &subject) &&
	       cursor_string(&in, &detail)) {
		if (event == JOURNAL_SOURCE_WITH_IR || event == JOURNAL_SOURCE_WITHOUT_IR)
			add_source(out, subject, event == JOURNAL_SOURCE_WITH_IR, detail);
		if (event == JOURNAL_LINKED)
			string_table_intern(&out->linked, subject);
		out->symbols_kept_count += event == JOURNAL_SYMBOLS_KEPT;
		out->left_alone_count += event == JOURNAL_LEFT_ALONE;
	}
	VEC_SORT(&out->sources, compare_paths);
	return NULL;
}

void build_summary_release(struct build_summary *summary)
{
	vec_release(&summary->sources);
	string_table_release(&summary->linked);
	string_table_release(&summary->paths);
	string_table_release(&summary->details);
}
