#include "cli/sched_output.h"

#include "cli/profile_input.h"
#include "report/sched/sched_report.h"

enum {
	SHORT_TABLE_ROWS = 5
};

static struct error *describe_file(const char *path, struct report_options options, bool is_short,
				   struct buffer *out)
{
	const struct stack_filter keep_all = {0};
	AUTO(profile_input_release) struct profile_input input = {0};
	struct error *err = profile_input_read(&input, &path, 1);
	if (err)
		return err;
	profile_input_finish(&input, &options.metric, &keep_all);
	AUTO(sched_findings_release)
	struct sched_findings findings = sched_findings_of(&input.stacks);
	report_sched_text(&findings, &options, is_short, out);
	return NULL;
}

struct error *sched_print_closing(const char *path)
{
	AUTO(buffer_release) struct buffer text = {0};
	struct error *err = describe_file(
		path, (struct report_options){.top = SHORT_TABLE_ROWS, .path = path}, true, &text);
	fputs(buffer_text(&text), stderr);
	return err;
}

struct error *sched_print_report(const char *path, const struct report_options *options,
				 bool is_one_of_many)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (is_one_of_many) {
		buffer_puts(&text, "\n==> ");
		text_append_printable(&text, path);
		buffer_puts(&text, " <==\n");
	}
	struct error *err = describe_file(path, *options, false, &text);
	fputs(buffer_text(&text), stdout);
	return err;
}
