#include "cli/recording_output.h"

#include "cli/message.h"
#include "cli/profile_input.h"
#include "report/report.h"

enum {
	CLOSING_TABLE_ROWS = 10
};

static struct error *print_table(const struct stack_set *stacks, const char *path,
				 struct metric_id metric)
{
	AUTO(views_release) struct views views = {0};
	struct error *err = views_compute(stacks, &(struct view_request){0}, &views);
	if (err)
		return err;
	struct report_options options = {.top = CLOSING_TABLE_ROWS, .metric = metric, .path = path};
	AUTO(buffer_release) struct buffer text = {0};
	report_recording_text(&views, &options, &text);
	fputs(buffer_text(&text), stderr);
	return NULL;
}

struct error *recording_print_closing(const char *path, const char *flame_path)
{
	const struct stack_filter keep_all = {0};
	AUTO(profile_input_release) struct profile_input input = {0};
	struct metric_id metric;
	struct error *err = profile_input_add(&input, path);
	if (!err)
		err = stack_set_find_metric(&input.stacks, NULL, &metric);
	if (err)
		return err;
	profile_input_finish(&input, &keep_all);
	(void)flame_path;
	return print_table(&input.stacks, path, metric);
}
