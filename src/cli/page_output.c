#include "cli/page_output.h"

#include <string.h>

#include "analysis/paired_stacks.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/export_output.h"
#include "cli/message.h"
#include "cli/ticker.h"
#include "report/html/html.h"
#include "report/layout.h"

bool page_goes_to_standard_output(const struct page_request *request)
{
	return request->output && strcmp(request->output, STANDARD_OUTPUT) == 0;
}

struct error *page_check_output(const char *output, const string_list *inputs)
{
	if (strcmp(output, STANDARD_OUTPUT) == 0)
		return NULL;
	bool is_profile = path_holds_profile(output);
	VEC_FOREACH(input, inputs)
		is_profile |= file_is_same(*input, output);
	return is_profile ? error_hint(error_new("%s is a profile, which the page would replace",
						 output),
				       "--html takes the name of the page, such as report.html")
			  : NULL;
}

static void tell_result(const char *output, struct html_result result)
{
	AUTO(memory_release)
	char *source =
		result.source_files
			? string_format(
				  ", with the text of %s source file%s; --no-source leaves that out",
				  text_count(result.source_files).text,
				  text_plural(result.source_files))
			: string_copy("");
	message_note("wrote %s (%s)%s", output, text_size((double)result.size_bytes).text, source);
	if (result.distrusted_files > 0)
		message_note("a profile that was not made here gets source only from a folder that "
			     "you name with --source-dir");
}

int page_write(const struct page_request *request, const struct exhibit *exhibits, size_t count)
{
	const struct export_request export = {.input = "", .output = request->output};
	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	struct error *err = export_begin_stream(&export, &(struct profile_input){0}, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED,
				    error_hint(err, "choose another file with --html"));
	const struct html_options options = {"hotseat " HOTSEAT_VERSION, request->no_source,
					     request->source_folders};
	layout_set_width(REPORT_WIDTH);
	struct ticker *ticker = ticker_start("making the page");
	struct html_result result = html_write(exhibits, count, &options, out);
	ticker_stop(ticker);
	if (export_end_stream(&export, &file) != STATUS_OK)
		return STATUS_FAILED;
	tell_result(export_goes_to_file(&export) ? request->output : "the page", result);
	return STATUS_OK;
}

int page_write_comparison(const struct page_request *request, const struct comparison *comparison,
			  const char *const paths[SIDE_COUNT],
			  struct profile_input *const inputs[SIDE_COUNT])
{
	const struct stack_filter keep_all = {0};
	const char *metric = comparison->profile.metrics.items[0].name;
	AUTO(stack_set_release) struct stack_set stacks = {0};
	paired_stacks_begin(&stacks, comparison, KIND_DIFF);
	string_list names[SIDE_COUNT] = {0};
	struct exhibit sides[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct metric_id id = profile_find_metric(&inputs[side]->stacks.profile, metric);
		string_list_add(&names[side], paths[side]);
		sides[side] = exhibit_of_input(inputs[side], id, &keep_all);
		sides[side].paths = &names[side];
		paired_stacks_add(&stacks, comparison, side, sides[side].stacks, id);
	}
	stack_set_settle(&stacks, &keep_all);
	const struct exhibit exhibit = {
		.stacks = &stacks,
		.metric = paired_metric(SIDE_NEW),
		.comparison = comparison,
		.sides = {&sides[SIDE_OLD], &sides[SIDE_NEW]},
	};
	int status = page_write(request, &exhibit, 1);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		string_list_release(&names[side]);
	return status;
}
