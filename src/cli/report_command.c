#include <string.h>
#include <unistd.h>

#include "analysis/causal/causal_runs.h"
#include "cli/causal_output.h"
#include "cli/gap_output.h"
#include "cli/message.h"
#include "cli/page_output.h"
#include "cli/profile_input.h"
#include "cli/report_arguments.h"
#include "cli/sched_output.h"
#include "profile/imported.h"
#include "profile/sched_run.h"
#include "report/combined.h"

enum {
	/// A recording's stacks are deep, so its tree is limited by share first.
	DEFAULT_PATHS = 200,
};

#define DEFAULT_LEAST_PATH_SHARE 0.01

/// The views that a trace gets from the paths of its call tree.
static struct view_request views_of_paths(const struct view_request *all)
{
	return (struct view_request){
		.modules = all->modules, .callers = all->callers, .callees = all->callees};
}

static struct error *check_fits_trace(const struct report_request *request)
{
	if (request->views.lines || request->views.source)
		return error_hint(
			error_new("a trace has no times by line"),
			"--lines and --source need a profile from `hotseat record` or `count`");
	if (stack_filter_is_set(&request->filter))
		return error_hint(
			error_new("the calls of a trace cannot be filtered by stack"),
			"use --callees NAME, or `hotseat export --format svg --focus NAME`");
	return NULL;
}

static struct error *check_fits_recording(const struct report_request *request)
{
	enum report_order order = request->options.order;
	if (order == ORDER_SELF || order == ORDER_TOTAL || order == ORDER_NAME)
		return NULL;
	return error_hint(error_new("a recording has no calls or predictions to sort by"),
			  "choose self, total or name");
}

static struct error *check_fits_count(const struct report_request *request)
{
	enum report_order order = request->options.order;
	if (order == ORDER_MEAN || order == ORDER_WORST || order == ORDER_PREDICTED)
		return error_hint(error_new("a count has no times or predictions to sort by"),
				  "choose self, total, calls or name");
	if (stack_filter_is_set(&request->filter))
		return error_hint(error_new("a count has no stacks to filter"),
				  "use --callees NAME, or count again with --toggle-collect NAME");
	if (request->options.job_view != JOB_VIEW_NONE)
		return error_hint(error_new("a count has no waits and no messages"),
				  "--threads shows each rank");
	return NULL;
}

static struct error *show_trace(const struct report_request *request,
				const struct profile_input *input, struct buffer *text)
{
	struct report_options options = request->options;
	options.tree = request->views.tree;
	options.threads = request->views.threads;
	AUTO(views_release) struct views views = {0};
	struct view_request wanted = views_of_paths(&request->views);
	if (view_request_is_set(&wanted)) {
		struct error *err = views_compute(&input->stacks, &wanted, &views);
		if (err)
			return err;
		options.views = &views;
	}
	if (request->json)
		report_json(&input->stacks.profile, &input->summary, &options, stdout);
	else
		report_text(&input->stacks.profile, &input->summary, &options, text);
	return NULL;
}

static struct error *show_views(const struct report_request *request,
				const struct profile_input *input, struct buffer *text)
{
	struct report_options options = request->options;
	if (!request->options.has_top) {
		options.top_paths = DEFAULT_PATHS;
		options.least_path_share = DEFAULT_LEAST_PATH_SHARE;
	}
	struct view_request wanted = request->views;
	wanted.modules |= request->json;
	AUTO(views_release) struct views views = {0};
	struct error *err = profile_input_views(input, &wanted, &views);
	if (err)
		return err;
	if (views.costs && request->json)
		report_count_json(&views, &options, stdout);
	else if (views.costs)
		report_count_text(&views, &options, text);
	else if (request->json)
		report_recording_json(&views, &options, stdout);
	else
		report_recording_text(&views, &options, text);
	return NULL;
}

/// A scheduling profile is shown as a recording only if a metric or a view of one is asked for.
static bool wants_scheduling(const struct report_request *request,
			     const struct profile_input *input)
{
	struct view_request of_functions = request->views;
	of_functions.threads = false;
	return profile_is_sched(&input->stacks.profile) && !request->json && !request->metric &&
	       !view_request_is_set(&of_functions) && !stack_filter_is_set(&request->filter);
}

/// The same goes for a profile of Coz's.
static bool wants_curves(const struct report_request *request, const struct profile_input *input)
{
	return profile_is_coz(&input->stacks.profile) && (!request->metric || request->json) &&
	       !view_request_is_set(&request->views) && !stack_filter_is_set(&request->filter);
}

/// The figures of several runs or ranks do not add up, so each file gets a report of its own.
static int print_scheduling(const struct report_request *request, const struct profile_input *all)
{
	struct report_options options = request->options;
	options.threads = request->views.threads;
	if (options.order != ORDER_SELF)
		message_warn(
			error_new("--sort has no effect on a scheduling profile without --metric"));
	VEC_FOREACH(file, &all->files) {
		struct error *err = sched_print_report(file->path, &options, all->files.count > 1);
		if (err)
			return message_fail(STATUS_FAILED, err);
	}
	return message_finish_output();
}

static struct error *check_fits_job(const struct report_request *request, bool is_job)
{
	if (request->options.job_view == JOB_VIEW_NONE)
		return NULL;
	if (!is_job)
		return error_hint(error_new("--ranks and --matrix need a parallel job"),
				  "name the folder that `mpirun hotseat trace` wrote");
	if (view_request_is_set(&request->views) || stack_filter_is_set(&request->filter))
		return error_hint(
			error_new("--ranks and --matrix show the whole job, on their own"),
			"leave out the other views and the filters");
	return NULL;
}

/// A metric that can be negative is shown on balance, unless one of its halves is asked for.
static struct error *choose_net(struct report_request *request, const struct profile *profile)
{
	struct metric_id metric = request->options.metric;
	const char *name = profile->metrics.items[metric.index].name;
	request->options.is_net = metric_is_increase(profile, metric) &&
				  (!request->metric || strcmp(request->metric, name) != 0);
	struct view_request others = request->views;
	others.modules = others.lines = false;
	if (!request->options.is_net || request->json || !view_request_is_set(&others))
		return NULL;
	return error_hint(error_new("this view cannot show negative values"),
			  "add --metric %s or --metric %s", name,
			  profile->metrics.items[metric.index + 1].name);
}

static struct error *check_fits(struct report_request *request, const struct profile_input *input)
{
	struct metric_id *metric = &request->options.metric;
	struct error *err = stack_set_find_metric(&input->stacks, request->metric, metric);
	if (!err)
		err = choose_net(request, &input->stacks.profile);
	if (!err && profile_is_count(&input->stacks.profile))
		return check_fits_count(request);
	if (!err && request->views.disassembly)
		err = error_hint(error_new("a %s has no costs by instruction",
					   profile_noun(&input->stacks.profile)),
				 "--disassembly needs a profile from `hotseat count`");
	if (!err && request->json && input->files.count > 1 &&
	    profile_is_sched(&input->stacks.profile))
		err = error_hint(error_new("scheduling profiles cannot be added together"),
				 "name one file at a time");
	if (!err)
		err = check_fits_job(request, input->is_job);
	if (!err && view_request_is_set(&request->views))
		err = profile_input_check_has_stacks(input, *metric);
	if (err)
		return err;
	return profile_input_is_sampled(input, *metric) ? check_fits_recording(request)
							: check_fits_trace(request);
}

static int print_report(struct report_request *request)
{
	struct view_request of_paths = views_of_paths(&request->views);
	AUTO(profile_input_release)
	struct profile_input input = {
		.needs = {.tree = request->views.tree || view_request_is_set(&of_paths),
			  .call_log = true,
			  .threads = request->views.threads}};
	struct error *err = profile_input_read(&input, (const char *const *)request->paths.items,
					       request->paths.count);
	if (err)
		return message_fail(STATUS_FAILED, err);
	err = check_fits(request, &input);
	if (err)
		return profile_input_fail(&input, err);
	profile_input_tell_of_others(&input, request->paths.items[0]);
	if (wants_curves(request, &input) && request->options.order != ORDER_SELF)
		message_warn(
			error_new("--sort has no effect on curves, which are in order of gain"));
	if (wants_curves(request, &input))
		return causal_print_coz_report(&input, &request->options, request->json);
	if (wants_scheduling(request, &input))
		return print_scheduling(request, &input);

	struct report_options *options = &request->options;
	AUTO(parallel_summary_release) struct parallel_summary parallel = {0};
	if (input.is_job && !profile_is_count(&input.stacks.profile)) {
		struct progress progress = profile_input_announce_replay(&input);
		err = parallel_analyse(&input.job, &input.stacks.profile,
				       input.analysis ? &input.summary : NULL,
				       &input.stacks.weights, &parallel);
		progress_end(&progress);
		if (err)
			return message_fail(STATUS_FAILED, err);
		options->parallel = &parallel;
		if (options->job_view == JOB_VIEW_NONE && !view_request_is_set(&request->views) &&
		    !stack_filter_is_set(&request->filter))
			options->job_view = JOB_VIEW_OVERVIEW;
	}
	// Only a trace needs the tree for its other views.
	input.needs.tree = request->views.tree;
	profile_input_finish(&input, &options->metric, &request->filter);

	// The text says so itself, but may be on its way to a file or a filter.
	bool is_redirected = request->json || !isatty(STDOUT_FILENO);
	if (input.is_job && is_redirected)
		profile_input_warn_of_ranks(&input, parallel.ranks);
	else if (is_redirected)
		gap_warn_if_cut(&input.stacks.profile);
	AUTO(buffer_release) struct buffer text = {0};
	err = profile_input_is_sampled(&input, options->metric)
		      ? show_views(request, &input, &text)
		      : show_trace(request, &input, &text);
	if (err)
		return message_fail(STATUS_FAILED, err);
	fputs(buffer_text(&text), stdout);
	return message_finish_output();
}

static int print_causal_report(const struct report_request *request)
{
	if (view_request_is_set(&request->views) || stack_filter_is_set(&request->filter) ||
	    request->metric || request->options.job_view || request->options.order != ORDER_SELF)
		return message_fail(
			STATUS_USAGE,
			error_hint(error_new("a causal profile has one view, in order of gain"),
				   "only --top, --all, --wide and --json apply"));
	return causal_print_report(&request->paths, &request->options, request->json);
}

static int write_page(const struct report_request *request)
{
	const struct exhibit_request wanted = {request->metric, &request->filter, true,
					       request->page.window};
	AUTO(exhibit_set_release) struct exhibit_set set = {0};
	struct error *err = page_check_output(request->page.output, &request->paths);
	if (!err)
		err = exhibit_set_read(&set, &request->paths, &wanted);
	if (err)
		return message_fail(set.is_misused ? STATUS_USAGE : STATUS_FAILED, err);
	exhibit_set_warn(&set);
	return page_write(&request->page, set.exhibits.items, set.exhibits.count);
}

static int print_combined(const struct report_request *request)
{
	bool asks_for_more =
		report_request_has_view(request) || stack_filter_is_set(&request->filter);
	if (asks_for_more && request->paths.count == 1)
		return message_fail(
			STATUS_USAGE,
			error_hint(error_new("a prediction has one table, by function"),
				   "only --top, --all, --wide, --json and --html apply"));
	if (asks_for_more)
		return message_fail(
			STATUS_USAGE,
			error_hint(
				error_new(
					"profiles of different kinds have one table, by function"),
				"report them one at a time, or use --html for all their views"));
	const struct exhibit_request wanted = {request->metric, .filter = &request->filter};
	AUTO(exhibit_set_release) struct exhibit_set set = {0};
	struct error *err = exhibit_set_read(&set, &request->paths, &wanted);
	if (err)
		return message_fail(set.is_misused ? STATUS_USAGE : STATUS_FAILED, err);
	if (request->json || !isatty(STDOUT_FILENO))
		exhibit_set_warn(&set);
	AUTO(combined_release)
	struct combined combined = combined_of(set.exhibits.items, set.exhibits.count);
	AUTO(buffer_release) struct buffer text = {0};
	if (request->json)
		combined_json(&combined, stdout);
	else
		combined_text(&combined, &request->options, &text);
	fputs(buffer_text(&text), stdout);
	return message_finish_output();
}

static int run(char **argv)
{
	AUTO(report_request_release) struct report_request request = {0};
	AUTO(command_line_release) struct command_line line = {.command = &report_command};
	report_request_offer(&line, &request);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = report_request_settle(&line, &request);
	if (err)
		return message_usage(&report_command, err);

	if (request.paths.count == 0) {
		char *newest;
		err = profile_input_newest(&newest);
		if (err)
			return message_fail(STATUS_FAILED, err);
		string_list_adopt(&request.paths, newest);
	}
	if (request.page.output)
		return write_page(&request);
	if (paths_differ_in_kind(&request.paths) || path_holds_prediction(request.paths.items[0]))
		return print_combined(&request);
	if (causal_runs_are_in(request.paths.items[0]))
		return print_causal_report(&request);
	return print_report(&request);
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time or the instructions of a run went",
	.usage = "hotseat report [OPTION...] [FILE...]\n",
	.description =
		"Shows a trace, a recording or a count as a table of functions. With no FILE, "
		"opens the newest *.hot in this folder. Several files are added together. FILE "
		"may be the folder of a parallel job; the report then begins with who waited "
		"for whom, and why. It may also be perf.data, `perf script` text, folded "
		"stacks, pprof, Callgrind, a Chrome trace, OTF2 or a profile of Coz's, gzipped "
		"or not; - is standard input.\n"
		"\n"
		"A profile of `hotseat sched` shows what switching costs, and with --threads a "
		"row for each thread; any other view, or --metric, shows it as a recording. "
		"Profiles of different kinds, and the output of `hotseat predict --json`, share "
		"one table: what was predicted, sampled and counted for each function, and "
		"whether it is worth fixing.\n",
	.examples = "hotseat report --html solver.html\n"
		    "hotseat report solver.record.hot solver.count.hot solver.causal.hot\n"
		    "hotseat report --tree\n"
		    "hotseat report --callers memcpy solver.record.hot\n"
		    "hotseat report --focus 'Grid::*' --lines\n"
		    "hotseat report --sort calls --top 5 solver.trace.hot\n"
		    "hotseat report --ranks solver.trace.hot/\n"
		    "hotseat report --json | jq '.functions[0]'\n",
	.run = run,
};
