#include <getopt.h>
#include <string.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/explanation_output.h"
#include "cli/message.h"
#include "cli/prediction_output.h"
#include "cli/progress.h"
#include "predict/filter.h"
#include "predict/lookup.h"
#include "predict/model_notes.h"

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
	bool help;
};

static void request_release(struct request *request)
{
	string_list_release(&request->paths);
	pattern_set_release(&request->excluded);
}

static struct error *apply_option(int option, char **argv, struct request *request)
{
	switch (option) {
	case 1:
		string_list_add(&request->paths, optarg);
		return NULL;
	case 'a':
		request->extent = EXTENT_EVERYTHING;
		return NULL;
	case 'e':
		request->explained = optarg;
		return NULL;
	case 'F':
		request->wants_filter = true;
		return filter_format_parse(optarg, &request->format);
	case 'h':
		request->help = true;
		return NULL;
	case 'j':
		request->json = true;
		return NULL;
	case 'm':
		request->model_path = optarg;
		return NULL;
	case 'n':
		if (request->extent == EXTENT_SCREEN)
			request->extent = EXTENT_SELECTED;
		return selection_rule_parse(optarg, &request->rule);
	case 'o':
		request->output_path = optarg;
		return NULL;
	case 'x':
		pattern_set_add(&request->excluded, optarg);
		request->rule.excluded = &request->excluded;
		return NULL;
	default:
		return option_error(option, argv);
	}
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
		err = option_check_output(request->output_path, request->paths.items[i]);
	return err;
}

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{"all", no_argument, NULL, 'a'},
		{"exclude", required_argument, NULL, 'x'},
		{"explain", required_argument, NULL, 'e'},
		{"format", required_argument, NULL, 'F'},
		{"help", no_argument, NULL, 'h'},
		{"json", no_argument, NULL, 'j'},
		{"model", required_argument, NULL, 'm'},
		{"output", required_argument, NULL, 'o'},
		{"top", required_argument, NULL, 'n'},
		{0},
	};
	// With "-", getopt hands over the inputs in their places and stops at "--".
	for (int option; (option = getopt_long(argc, argv, "-:ho:x:", options, NULL)) != -1;) {
		struct error *err = apply_option(option, argv, request);
		if (err || request->help)
			return err;
	}
	// As in `hotseat predict -- ./solver`, which reads like the commands that run a program.
	if (request->paths.count == 0)
		string_list_add_all(&request->paths, argv + optind);
	else
		request->compiler_options = argv + optind;
	return check_request(request);
}

static void show_progress(void *progress, const char *stage, size_t done, size_t total)
{
	if (total > 0)
		progress_update(progress, "%s: %s of %s files", stage, text_count(done).text,
				text_count(total).text);
	else
		progress_update(progress, "%s", stage);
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
		.on_progress = show_progress,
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
		struct json_writer json = {.out = out};
		json_begin_object(&json, NULL);
		prediction_put_members(prediction, &json);
		if (request->explained)
			explanation_json(prediction, explained, &json);
		json_end_object(&json);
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

	AUTO(draft_file_release) struct draft_file file = {0};
	err = draft_file_open(&file, request->output_path);
	if (!err)
		err = write_answer(request, prediction, file.stream);
	return err ? err : draft_file_commit(&file);
}

static int run(int argc, char **argv)
{
	AUTO(request_release) struct request request = {0};
	struct error *err = parse_arguments(argc, argv, &request);
	if (err)
		return message_usage(STATUS_USAGE, &predict_command, err);
	if (request.help)
		return message_help(&predict_command);

	err = answer(&request);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command predict_command = {
	.name = "predict",
	.summary =
		"rank a program's functions by their predicted share of time, without running it",
	.help = "Usage: hotseat predict [OPTION...] INPUT... [-- COMPILER_OPTION...]\n"
		"\n"
		"Predicts each function's share of the time and its calls from the program's LLVM IR.\n"
		"The inputs are taken together as one program. Each is one of:\n"
		"  a program, shared library, object or archive built with `hotseat build`\n"
		"  LLVM bitcode or textual IR (.bc, .ll)\n"
		"  a C, C++ or Fortran source, which is compiled with the options after --\n"
		"  a compile_commands.json, or the folder that holds it\n"
		"\n"
		"Options:\n"
		"  --top N|P%          select and show N functions, or P% of them (default: 10%)\n"
		"  -x, --exclude GLOB  never select these; the next functions take their places\n"
		"  --all               show every function, and everything that had no IR\n"
		"  --explain FUNCTION  give the evidence for one function: a name, FILE:NAME or a rank\n"
		"  --format NAME       print the selection as a filter: scorep, uftrace, xray or list\n"
		"  --json              print one JSON document with every function\n"
		"  -o, --output FILE   write to FILE, not to standard output\n"
		"  --model FILE        use a model from `hotseat train` in place of the built-in one\n"
		"\n"
		"Examples:\n"
		"  hotseat build -- make && hotseat predict ./solver\n"
		"  hotseat predict --top 5 src/*.c -- -Iinclude -DNDEBUG\n"
		"  hotseat predict --explain Grid::relax ./solver\n"
		"  hotseat predict --format scorep -o solver.filter ./solver\n"
		"  hotseat predict --json build/compile_commands.json | jq '.functions[0]'\n",
	.run = run,
};
