#include "cli/count_output.h"

#include "analysis/cost_stacks.h"
#include "analysis/cost_views.h"
#include "report/report.h"

void count_print_table(struct stack_set *stacks, const struct cost_set *costs, const char *path)
{
	static const struct stack_filter keep_all = {0};
	stack_set_add_functions(stacks, &costs->functions);
	stack_set_settle(stacks, &keep_all);
	AUTO(views_release) struct views views = {0};
	// Only a pattern can make it fail.
	error_free(views_compute_costs(stacks, costs, &(struct view_request){0}, &views));
	struct report_options options = {
		.top = CLOSING_TABLE_ROWS, .self_only = true, .path = path};
	AUTO(buffer_release) struct buffer text = {0};
	report_count_text(&views, &options, &text);
	fputs(buffer_text(&text), stderr);
}
