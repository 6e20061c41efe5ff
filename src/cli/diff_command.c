#include <string.h>

#include "analysis/fractions.h"
#include "cli/message.h"
#include "cli/page_output.h"
#include "cli/profile_input.h"
#include "cli/table_options.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/diff.h"

struct request {
	const char *paths[SIDE_COUNT];
	const char *metric;
	struct page_request page;
	struct diff_gate gate;
	struct report_options options;
	bool json;
};

static struct error *take_limit(struct option_value value, void *gate)
{
	double percent;
	if (!text_parse_percent(value.text, &percent))
		return option_refuse(value, "a percentage such as 1%% or 0.5%%");
	*(struct diff_gate *)gate = (struct diff_gate){true, percent / 100};
	return NULL;
}

static void offer_options(struct command_line *line, struct request *request)
{
	COMMAND_LINE_OFFER(
		line,
		{"--fail-above P%", "fail if the total rose by more than this; 0% allows no rise",
		 .take = take_limit, .context = &request->gate},
		{"--metric NAME", "the metric to compare and to test (default: the first)",
		 .text = &request->metric, .only_once = true});
	table_options_offer(line, &request->options, &request->json);
	COMMAND_LINE_OFFER(
		line,
		{"--html OUT", "also write a page with a differential flame graph",
		 .text = &request->page.output},
		{"--no-source",
		 .help = "as for `hotseat report`; this page has no source text in any case"});
}

static struct error *settle(const struct command_line *line, struct request *request)
{
	if (line->operands.count != SIDE_COUNT)
		return error_new("diff takes two profiles, the old and the new");
	if (request->json && page_goes_to_standard_output(&request->page))
		return error_new("--json and --html cannot both go to standard output");
	for (int side = 0; side < SIDE_COUNT; side++)
		request->paths[side] = line->operands.items[side];
	table_options_settle(line, &request->options);
	return NULL;
}

static bool has_measured_nothing(const struct comparison *comparison, enum side side)
{
	VEC_FOREACH(total, &comparison->totals)
		if (total->values[side] > 0)
			return false;
	return true;
}

/// Says how the new run may have done less of the work than the old one, or returns NULL.
static const char *find_shortcut(const struct comparison *comparison)
{
	uint64_t statuses[SIDE_COUNT];
	uint64_t uncounted[SIDE_COUNT];
	uint64_t killed[SIDE_COUNT];
	bool has_end[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = comparison->sides[side];
		statuses[side] = profile_count(profile, FACT_OF_RUN, 0, FACT_EXIT_STATUS);
		uncounted[side] = profile_count(profile, FACT_OF_RUN, 0, FACT_UNCOUNTED_PROGRAMS);
		killed[side] = profile_count(profile, FACT_OF_RUN, 0, FACT_KILLED_CHILDREN);
		has_end[side] = profile_find_fact(profile, FACT_OF_RUN, 0, FACT_EXIT_STATUS) &&
				!profile_count(profile, FACT_OF_RUN, 0, FACT_HAS_LEFT_RUNNING);
	}
	if (has_end[SIDE_OLD] && !has_end[SIDE_NEW] &&
	    !profile_is_imported(comparison->sides[SIDE_NEW]))
		return "was not measured to its end";
	if (statuses[SIDE_NEW] != 0 && statuses[SIDE_NEW] != statuses[SIDE_OLD])
		return "failed with another exit status";
	if (uncounted[SIDE_NEW] > uncounted[SIDE_OLD])
		return "left more programs uncounted";
	return killed[SIDE_NEW] > killed[SIDE_OLD] ? "had more children ended by a signal" : NULL;
}

/// A run that crashed or measured nothing is cheap, and must not pass for that.
static struct error *check_can_pass(const struct request *request,
				    const struct comparison *comparison,
				    struct profile_input *const inputs[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct job *job = &inputs[side]->job;
		if (job->ranks.count < job->size)
			return error_hint(
				error_new("cannot test the limit, as %s has only %zu of %u ranks",
					  request->paths[side], job->ranks.count, job->size),
				"copy the folder again, or repeat the run");
		AUTO(memory_release)
		char *reason = profile_cut_short_reason(comparison->sides[side]);
		if (reason)
			return error_hint(error_new("cannot test the limit, as %s is cut short: %s",
						    request->paths[side], reason),
					  "remove the cause, and measure again");
		if (has_measured_nothing(comparison, side))
			return error_hint(
				error_new("cannot test the limit, as %s has measured nothing",
					  request->paths[side]),
				"`hotseat report` says why");
	}
	const char *shortcut = find_shortcut(comparison);
	if (shortcut)
		return error_hint(error_new("cannot test the limit, as the new run %s", shortcut),
				  "remove the cause, and measure again");
	return NULL;
}

static int judge(const struct request *request, const struct comparison *comparison,
		 struct profile_input *const inputs[SIDE_COUNT])
{
	if (!request->gate.is_set)
		return STATUS_OK;
	const struct change *total = &comparison->totals.items[0];
	const char *metric = comparison->profile.metrics.items[0].name;
	double limit_percent = 100 * request->gate.limit;
	struct error *err = check_can_pass(request, comparison, inputs);
	if (err)
		return message_fail(STATUS_FAILED, err);
	if (!diff_gate_is_exceeded(&request->gate, comparison)) {
		message_note("the change in %s (%s) is within the limit of %g%%", metric,
			     diff_percent(total).text, limit_percent);
		return STATUS_OK;
	}
	err = error_new("the change in %s (%s) is above the limit of %g%%", metric,
			diff_percent(total).text, limit_percent);
	if (change_is_noise(total))
		err = error_hint(err,
				 "it is within sampling noise; compare longer runs, or counts");
	return message_fail(STATUS_ABOVE_LIMIT, err);
}

static struct profile_sums sums_of(const struct profile_input *input)
{
	return (struct profile_sums){&input->stacks.profile, &input->stacks.weights,
				     input->analysis ? &input->summary : NULL, &input->costs};
}

static struct error *check_page_output(const struct request *request)
{
	AUTO(string_list_release) string_list paths = {0};
	for (int side = 0; side < SIDE_COUNT; side++)
		string_list_add(&paths, request->paths[side]);
	return page_check_output(request->page.output, &paths);
}

static int print_text(const struct request *request, const struct comparison *comparison)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!page_goes_to_standard_output(&request->page))
		diff_text(comparison, &request->options, &text);
	fputs(buffer_text(&text), stdout);
	return message_finish_output();
}

/// Call this after writing any page, which settles the stacks itself.
static int print_json(const struct request *request, const struct comparison *comparison,
		      struct profile_input *const inputs[SIDE_COUNT])
{
	static const struct stack_filter keep_all = {0};
	const struct stack_set *stacks[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!request->page.output)
			stack_set_settle(&inputs[side]->stacks, &keep_all);
		stacks[side] = &inputs[side]->stacks;
	}
	diff_json(comparison, stacks, &request->gate, stdout);
	return message_finish_output();
}

static int compare(const struct request *request)
{
	const struct input_needs needs = {.tree = request->page.output != NULL};
	AUTO(profile_input_release) struct profile_input old = {.needs = needs};
	AUTO(profile_input_release) struct profile_input new = {.needs = needs};
	struct error *err = needs.tree ? check_page_output(request) : NULL;
	if (!err)
		err = profile_input_read(&old, &request->paths[SIDE_OLD], 1);
	if (!err)
		err = profile_input_read(&new, &request->paths[SIDE_NEW], 1);
	if (err)
		return message_fail(STATUS_FAILED, err);

	stack_sets_match_fractions(&old.stacks, &new.stacks);
	const struct profile_sums sums[SIDE_COUNT] = {sums_of(&old), sums_of(&new)};
	AUTO(comparison_release) struct comparison comparison = {0};
	err = comparison_compute(sums, request->metric, &comparison);
	if (err)
		return message_fail(request->metric ? STATUS_USAGE : STATUS_FAILED, err);

	struct profile_input *const inputs[SIDE_COUNT] = {&old, &new};
	int status = request->json ? STATUS_OK : print_text(request, &comparison);
	if (status == STATUS_OK && request->page.output)
		status = page_write_comparison(&request->page, &comparison, request->paths, inputs);
	if (status == STATUS_OK && request->json)
		status = print_json(request, &comparison, inputs);
	return status == STATUS_OK ? judge(request, &comparison, inputs) : status;
}

static int run(char **argv)
{
	struct request request = {0};
	AUTO(command_line_release) struct command_line line = {.command = &diff_command};
	offer_options(&line, &request);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &request);
	return err ? message_usage(&diff_command, err) : compare(&request);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two profiles, and fail if the total rose too much",
	.usage = "hotseat diff [OPTION...] OLD NEW\n",
	.description =
		"Compares two counts, recordings or traces: their totals, and each function's "
		"own cost. It marks the changes that are within sampling noise, and says how "
		"the conditions of the two runs differ.\n",
	.exit_status = "3 if the total rose by more than --fail-above allows",
	.examples = "hotseat diff solver.count.hot.old solver.count.hot\n"
		    "hotseat diff --fail-above 1% base.hot change.hot\n"
		    "hotseat diff --html changes.html before.record.hot after.record.hot\n"
		    "hotseat diff --metric cpu-time before.trace.hot after.trace.hot\n",
	.run = run,
};
