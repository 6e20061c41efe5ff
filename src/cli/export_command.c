#include <string.h>
#include <unistd.h>

#include "analysis/stack_costs.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/export_coz.h"
#include "cli/export_csv.h"
#include "cli/export_timeline.h"
#include "cli/message.h"
#include "formats/callgrind.h"
#include "formats/folded.h"
#include "formats/pprof.h"
#include "profile/imported.h"
#include "report/flame_graph.h"

static const char *const format_names[] = {
	[EXPORT_CALLGRIND] = "callgrind",
	[EXPORT_CHROME] = "chrome",
	[EXPORT_COZ] = "coz",
	[EXPORT_CSV] = "csv",
	[EXPORT_FOLDED] = "folded",
	[EXPORT_OTF2] = "otf2",
	[EXPORT_PPROF] = "pprof",
	[EXPORT_SVG] = "svg",
	NULL,
};

static void request_release(struct export_request *request)
{
	stack_filter_release(&request->filter);
}

static void offer_options(struct command_line *line, struct export_request *request)
{
	COMMAND_LINE_OFFER(
		line,
		{"--format FORMAT", "one of those above", .choice = &request->format,
		 .choices = format_names, .only_once = true},
		{"-o, --output OUT", "the file to write, or - for standard output",
		 .text = &request->output},
		{"--metric NAME",
		 "the metric to write, or for pprof and csv to go by (default: the first)",
		 .text = &request->metric, .only_once = true},
		{"--focus GLOB", "keep only the stacks that have such a function; may be repeated",
		 .list = &request->filter.focus},
		{"--ignore GLOB", "leave out the stacks that have one; may be repeated",
		 .list = &request->filter.ignore});
}

static struct error *settle(const struct command_line *line, struct export_request *request)
{
	if (line->operands.count != 1)
		return error_new("export takes one profile");
	request->input = line->operands.items[0];
	if (!command_line_has(line, "--format"))
		return error_hint(
			error_new("no format was given"),
			"add --format callgrind, chrome, coz, csv, folded, otf2, pprof or svg");
	bool is_timeline = request->format == EXPORT_CHROME || request->format == EXPORT_OTF2;
	if ((is_timeline || request->format == EXPORT_COZ) &&
	    (request->metric || stack_filter_is_set(&request->filter)))
		return error_hint(
			error_new("--format %s writes every %s", format_names[request->format],
				  is_timeline ? "call, with its wall time" : "curve"),
			"--metric, --focus and --ignore go with callgrind, csv, folded, pprof and svg");
	if (!request->output)
		return error_hint(error_new("no output was given"),
				  "add -o FILE, or -o - for standard output");
	if (request->format == EXPORT_PPROF && !export_goes_to_file(request) &&
	    isatty(STDOUT_FILENO))
		return error_hint(
			error_new("a pprof profile is binary, and would garble the terminal"),
			"give -o a file, or add a pipe");
	if (request->format == EXPORT_OTF2 && !export_goes_to_file(request))
		return error_hint(
			error_new(
				"an OTF2 archive is several files, and cannot go to standard output"),
			"give -o a folder, or a name that ends in .otf2");
	return NULL;
}

static char *write_callgrind(const struct export_request *request, struct profile_input *input,
			     struct metric_id metric, FILE *out)
{
	const struct profile *profile = &input->stacks.profile;
	const call_node_list *tree =
		profile_input_is_sampled(input, metric) ? NULL : &input->summary.tree;
	AUTO(vec_release)
	cost_list costs = profile_is_count(profile) ? cost_set_list(&input->costs)
						    : stack_set_costs(&input->stacks, metric, tree);
	struct callgrind_counts counts = callgrind_write(profile, &costs, out);
	export_warn_of_count(counts.unseen_calls, "call",
			     profile_is_imported(profile)
				     ? "whose number is not known, written as made once"
				     : "open before the counting began, and written as made once");
	const char *losses =
		profile_is_count(profile) ? "threads and processes are added together"
		: tree ? "paths of calls, threads and other metrics stay in the profile"
		       : "its calls are numbers of samples, and whole stacks, threads and other metrics stay in the profile";
	return string_format("%s function%s to %s; %s", text_count(counts.functions).text,
			     text_plural(counts.functions), request->output, losses);
}

static char *write_pprof(const struct export_request *request, const struct profile_input *input,
			 struct metric_id metric, FILE *out)
{
	const struct profile *profile = &input->stacks.profile;
	bool is_sampled = profile_input_is_sampled(input, metric) && !profile_is_count(profile);
	struct pprof_counts counts = pprof_write(
		&(struct pprof_request){profile, &input->stacks.weights, metric, is_sampled}, out);
	export_warn_of_count(counts.changed_names, "name", "changed, as pprof takes only UTF-8");
	const char *losses = profile_is_count(profile)
				     ? "numbers of calls, source lines and threads"
			     : !is_sampled ? "numbers of calls, their order, threads and counters"
			     : input->analysis ? "the traced calls"
					       : "details of the run";
	return string_format("%s stack%s with %zu metric%s to %s; %s stay in the profile",
			     text_count(counts.samples).text, text_plural(counts.samples),
			     counts.metrics, text_plural(counts.metrics), request->output, losses);
}

/// Whether a metric that can be negative was asked for, and not just its increase.
static bool is_net(const struct export_request *request, const struct profile *profile,
		   struct metric_id metric)
{
	return metric_is_increase(profile, metric) &&
	       (!request->metric ||
		strcmp(request->metric, profile->metrics.items[metric.index].name) != 0);
}

static char *write_folded(const struct export_request *request, const struct stack_set *stacks,
			  struct metric_id id, FILE *out)
{
	const struct metric *metric = &stacks->profile.metrics.items[id.index];
	bool has_sign = is_net(request, &stacks->profile, id);
	struct folded_counts counts =
		folded_write(&stacks->profile, &stacks->weights, id, has_sign, out);
	export_warn_of_count(counts.changed_names, "name",
			     "changed, as a folded stack cannot hold semicolons or control bytes");
	AUTO(memory_release)
	char *name = has_sign ? metric_net_name(metric) : string_copy(metric->name);
	return string_format("%s stack%s to %s, with their %s in %s; threads, modules%s and source "
			     "lines stay in the profile",
			     text_count(counts.lines).text, text_plural(counts.lines),
			     request->output, name, metric_shown_unit(metric),
			     stacks->profile.metrics.count > 1U + has_sign ? ", other metrics"
									   : "");
}

/// Returns a description of what was written, for the caller to free.
static char *write_stacks(const struct export_request *request, struct profile_input *input,
			  struct metric_id id, FILE *out)
{
	const struct stack_set *stacks = &input->stacks;
	const struct metric *metric = &stacks->profile.metrics.items[id.index];
	if (request->format == EXPORT_PPROF)
		return write_pprof(request, input, id, out);
	if (request->format == EXPORT_FOLDED)
		return write_folded(request, stacks, id, out);
	bool has_all_metrics =
		request->format == EXPORT_CALLGRIND && profile_is_count(&stacks->profile);
	if (is_net(request, &stacks->profile, id) && !has_all_metrics)
		message_warn(error_hint(
			error_new("--format %s has no negative values, so this is only %s",
				  format_names[request->format], metric->name),
			"--metric %s gives the rest", metric[1].name));
	if (request->format == EXPORT_CALLGRIND)
		return write_callgrind(request, input, id, out);
	struct flame_counts counts = flame_graph_write(stacks, id, out);
	return string_format("a flame graph of %s to %s, with %s of %s paths", metric->name,
			     request->output, text_count(counts.boxes).text,
			     text_count(counts.boxes + counts.left_out).text);
}

/// A count goes into Callgrind's format as it is, without stacks.
static struct error *keep_count_whole(const struct export_request *request,
				      struct profile_input *input)
{
	if (!profile_is_count(&input->stacks.profile) || request->format != EXPORT_CALLGRIND)
		return NULL;
	input->needs.tree = false;
	if (stack_filter_is_set(&request->filter) || request->metric)
		return error_hint(
			error_new(
				"--format callgrind writes the whole of a count, with every metric"),
			"leave out --metric, --focus and --ignore");
	return NULL;
}

static int export_stacks(const struct export_request *request)
{
	AUTO(profile_input_release) struct profile_input input = {.needs.tree = true};
	struct metric_id metric;
	struct error *err = profile_input_read(&input, &request->input, 1);
	if (!err)
		err = stack_set_find_metric(&input.stacks, request->metric, &metric);
	if (!err)
		err = profile_input_check_has_stacks(&input, metric);
	if (!err)
		err = keep_count_whole(request, &input);
	if (err)
		return profile_input_fail(&input, err);
	profile_input_tell_of_others(&input, request->input);
	profile_input_finish(&input, &metric, &request->filter);

	AUTO(draft_file_release) struct draft_file file = {0};
	FILE *out;
	err = export_begin_stream(request, &input, &file, &out);
	if (err)
		return message_fail(STATUS_FAILED, err);
	AUTO(memory_release) char *written = write_stacks(request, &input, metric, out);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	if (export_goes_to_file(request))
		message_note("wrote %s", written);
	export_tell_stack_losses(&input, metric);
	return STATUS_OK;
}

static int export(const struct export_request *request)
{
	switch (request->format) {
	case EXPORT_CHROME:
		return export_chrome(request);
	case EXPORT_COZ:
		return export_coz(request);
	case EXPORT_CSV:
		return export_csv(request);
	case EXPORT_OTF2:
		return export_otf2(request);
	default:
		return export_stacks(request);
	}
}

static int run(char **argv)
{
	AUTO(request_release) struct export_request request = {0};
	AUTO(command_line_release) struct command_line line = {.command = &export_command};
	offer_options(&line, &request);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &request);
	if (err)
		return message_usage(&export_command, err);

	return export(&request);
}

const struct command export_command = {
	.name = "export",
	.summary = "write a flame graph, or a profile in another tool's format",
	.usage = "hotseat export FILE --format FORMAT -o OUT [OPTION...]\n",
	.description =
		"Writes a profile for another tool. OUT is replaced only by a whole export. "
		"FILE may be the folder of a parallel job, or any other tool's profile that "
		"`hotseat report` reads.\n"
		"\n"
		"Formats:\n"
		"  svg        a flame graph to open in a browser, with zoom and search\n"
		"  folded     a line for each stack, for flamegraph.pl, inferno and speedscope\n"
		"  pprof      stacks with lines, inlining, threads and every metric, for `go "
		"tool pprof`\n"
		"  csv        a row for each function, or for each point of a causal curve\n"
		"  callgrind  costs by line and by call, for KCachegrind and callgrind_annotate\n"
		"  chrome     every call of a trace, for ui.perfetto.dev and chrome://tracing; "
		"messages are arrows\n"
		"  otf2       the same with collectives and counters, for Vampir and ViTE. OUT "
		"is a folder, or the name of the anchor file if it ends in .otf2\n"
		"  coz        the curves of `hotseat causal`, for Coz's viewer\n",
	.examples = "hotseat export solver.record.hot --format svg -o solver.svg\n"
		    "hotseat export solver.record.hot --format folded --focus 'Grid::*' -o -\n"
		    "hotseat export perf.data --format pprof -o cpu.pb.gz\n"
		    "hotseat export solver.count.hot --format callgrind -o callgrind.out.solver\n"
		    "hotseat export solver.trace.hot --format otf2 -o solver-otf2\n"
		    "hotseat export solver.trace.hot --format chrome -o - | gzip >solver.json.gz\n",
	.run = run,
};
