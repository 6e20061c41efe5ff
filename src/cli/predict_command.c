#include <string.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/explanation_output.h"
#include "cli/message.h"
#include "cli/output_path.h"
#include "cli/prediction_output.h"
#include "cli/progress.h"
#include "predict/filter.h"
#include "predict/lookup.h"
#include "predict/model_notes.h"
#include "report/document.h"
#include "report/layout.h"

struct request {
	string_list paths;
	char *const *compiler_options;
	const char *model_path;
	/// NULL for standard output.
	const char *output_path;
	/// The function to explain, or NULL.
	const char *explained;
	struct pattern_set excluded;
	struct selection_rule rule;
	enum prediction_extent extent;
	bool wants_filter;
	enum filter_format format;
	bool json;
};

static void request_release(struct request *request)
{
	string_list_release(&request->paths);
	pattern_set_release(&request->excluded);
}

static struct error *take_top(struct option_value value, void *rule)
{
	return selection_rule_parse(value.text, rule);
}

static void offer_options(struct command_line *line, struct request *request)
{
	COMMAND_LINE_OFFER(
		line,
		{"--top N|P%", "select and show N functions, or P% of them (default: 10%)",
		 .take = take_top, .context = &request->rule},
		{"-x, --exclude GLOB", "never select these; the next functions take their places",
		 .patterns = &request->excluded},
		{"--all", .help = "show every function, and everything that had no IR"},
		{"--explain FUNCTION",
		 "give the evidence for one function: a name, FILE:NAME or a rank",
		 .text = &request->explained, .only_once = true},
		{"--format FORMAT", "print the selection as a filter, in one of the formats above",
		 .choice = &request->format, .choices = FILTER_FORMAT_NAMES, .only_once = true},
		{"--json", "print one JSON document with every function", .on = &request->json},
		{"-o, --output OUT", "write to OUT, not to standard output",
		 .text = &request->output_path},
		{"--model FILE", "predict with this model, not the built-in one",
		 .text = &request->model_path});
}

static struct error *check_request(const struct request *request)
{
	if (request->paths.count == 0)
		return error_new("no input is named");
	if (request->wants_filter && (request->json || request->explained))
		return error_new("--format goes with neither --json nor --explain");
	if (request->wants_filter && request->extent == EXTENT_EVERYTHING)
		return error_new(
			"a filter holds the selected functions: write --top 100%% for --all");
	if (request->output_path && request->model_path &&
	    file_is_same(request->output_path, request->model_path))
		return error_new("-o would replace the model %s", request->model_path);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < request->paths.count; i++)
		err = output_path_spare_program(request->output_path, request->paths.items[i]);
	return err;
}

static struct error *settle(const struct command_line *line, struct request *request)
{
	// As in `hotseat predict -- ./solver`, which reads like the commands that run a program.
	size_t input_count = line->unseparated_count ?: line->operands.count;
	for (size_t i = 0; i < input_count; i++)
		string_list_add(&request->paths, line->operands.items[i]);
	if (input_count < line->operands.count)
		request->compiler_options = line->operands.items + input_count;

	if (request->excluded.patterns.count > 0)
		request->rule.excluded = &request->excluded;
	if (command_line_has(line, "--top"))
		request->extent = EXTENT_SELECTED;
	if (command_line_has(line, "--all"))
		request->extent = EXTENT_EVERYTHING;
	request->wants_filter = command_line_has(line, "--format");
	if (request->output_path && strcmp(request->output_path, STANDARD_OUTPUT) == 0)
		request->output_path = NULL;
	if (request->explained && !request->json)
		command_line_warn_if_given(line, "--all", "with --explain");
	return check_request(request);
}

static struct error *make_prediction(const struct request *request, struct prediction **out)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	struct error *err = model_open(request->model_path, &model);
	if (err)
		return err;
	AUTO(progress_end) struct progress progress = progress_begin();
	struct predict_inputs inputs = {
		.paths = request->paths.items,
		.compiler_options = request->compiler_options,
		.keeps_evidence = request->explained != NULL,
		.on_progress = progress_show_stage,
		.context = &progress,
	};
	return predict(&inputs, model, request->rule, out);
}

/// What the table would have said goes to standard error, as a filter has no place for it.
static void remark_on_filter(const struct prediction *prediction, enum filter_format format)
{
	AUTO(string_list_release) string_list namesakes = {0};
	filter_find_namesakes(prediction, format, &namesakes);
	if (namesakes.count > 0)
		message_note(
			"the filter also lets through %s function%s named like a selected one, "
			"such as %s",
			text_count(namesakes.count).text, text_plural(namesakes.count),
			namesakes.items[0]);
	if (prediction->by_size_count > 0)
		message_note("%s of %s functions had no IR, and are ranked by size",
			     text_count(prediction->by_size_count).text,
			     text_count(prediction->functions.count).text);
}

static struct error *write_answer(const struct request *request,
				  const struct prediction *prediction, FILE *out)
{
	size_t explained = 0;
	struct error *err = request->explained
				    ? prediction_lookup(prediction, request->explained, &explained)
				    : NULL;
	if (err)
		return err;
	if (request->json) {
		struct document doc = {.json.out = out};
		document_open(&doc, "predict");
		prediction_put_members(prediction, &doc.json);
		if (request->explained)
			explanation_json(prediction, explained, &doc.json);
		json_end_object(&doc.json);
		return NULL;
	}

	AUTO(buffer_release) struct buffer text = {0};
	if (request->wants_filter) {
		err = filter_write(prediction, request->format, &text);
		if (err)
			return err;
		remark_on_filter(prediction, request->format);
	} else if (request->explained) {
		explanation_text(prediction, explained, &text);
	} else {
		prediction_text(prediction, request->extent, &text);
	}
	fputs(buffer_text(&text), out);
	return NULL;
}

static struct error *answer(const struct request *request)
{
	AUTO(prediction_release) struct prediction *prediction = NULL;
	struct error *err = make_prediction(request, &prediction);
	if (err)
		return err;
	if (!request->output_path)
		return write_answer(request, prediction, stdout);

	layout_set_width(REPORT_WIDTH);
	AUTO(draft_file_release) struct draft_file file = {0};
	err = draft_file_open(&file, request->output_path);
	if (!err)
		err = write_answer(request, prediction, file.stream);
	return err ? err : draft_file_commit(&file);
}

static int run(char **argv)
{
	AUTO(request_release) struct request request = {0};
	AUTO(command_line_release) struct command_line line = {.command = &predict_command};
	offer_options(&line, &request);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &request);
	if (err)
		return message_usage(&predict_command, err);

	err = answer(&request);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command predict_command = {
	.name = "predict",
	.summary = "rank functions by their predicted share of time, without a run",
	.usage = "hotseat predict [OPTION...] INPUT... [-- COMPILER_OPTION...]\n",
	.description =
		"Predicts each function's share of the time and its calls from the program's "
		"LLVM IR. The inputs are taken together as one program. Each is one of:\n"
		"  a program, shared library, object or archive built with `hotseat build`\n"
		"  LLVM bitcode or textual IR (.bc, .ll)\n"
		"  a C, C++ or Fortran source, which is compiled with the options after --\n"
		"  a compile_commands.json, or the folder that holds it\n"
		"\n"
		"Formats:\n"
		"  scorep   a filter file for Score-P\n"
		"  uftrace  a file of options for uftrace\n"
		"  xray     an attribute list for clang's XRay\n"
		"  list     a symbol on each line\n",
	.examples = "hotseat build -- make && hotseat predict ./solver\n"
		    "hotseat predict --top 5 src/*.c -- -Iinclude -DNDEBUG\n"
		    "hotseat predict --explain Grid::relax ./solver\n"
		    "hotseat predict --format scorep -o solver.filter ./solver\n"
		    "hotseat predict --json build/compile_commands.json | jq '.functions[0]'\n",
	.run = run,
};
