#include "cli/recording_output.h"

#include "base/draft_file.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/profile_input.h"
#include "report/flame_graph.h"
#include "report/report.h"

static struct error *print_table(const struct stack_set *stacks, const char *path,
				 struct metric_id metric)
{
	AUTO(views_release) struct views views = {0};
	struct error *err = views_compute(stacks, &(struct view_request){0}, &views);
	if (err)
		return err;
	struct report_options options = {
		.top = CLOSING_TABLE_ROWS, .self_only = true, .metric = metric, .path = path};
	AUTO(buffer_release) struct buffer text = {0};
	report_recording_text(&views, &options, &text);
	fputs(buffer_text(&text), stderr);
	return NULL;
}

static struct error *write_flame_graph(const struct stack_set *stacks, const char *path,
				       struct metric_id metric)
{
	AUTO(draft_file_release) struct draft_file file = {0};
	struct error *err = draft_file_open(&file, path);
	if (err)
		return err;
	flame_graph_write(stacks, metric, file.stream);
	return draft_file_commit(&file);
}

struct error *recording_print_closing(const char *path, bool with_table, const char *flame_path)
{
	if (!with_table && !flame_path)
		return NULL;
	const struct stack_filter keep_all = {0};
	AUTO(profile_input_release) struct profile_input input = {0};
	struct metric_id metric;
	struct error *err = profile_input_read(&input, &path, 1);
	if (!err)
		err = stack_set_find_metric(&input.stacks, NULL, &metric);
	if (err)
		return err;
	profile_input_finish(&input, &metric, &keep_all);
	if (with_table)
		err = print_table(&input.stacks, path, metric);
	if (err || !flame_path)
		return err;

	err = write_flame_graph(&input.stacks, flame_path, metric);
	AUTO(memory_release) char *word = text_shell_word(path);
	if (err)
		return error_hint(
			err, "the recording is safe: hotseat export %s --format svg -o OUT", word);
	if (with_table)
		message_note("wrote the flame graph %s", flame_path);
	return NULL;
}
