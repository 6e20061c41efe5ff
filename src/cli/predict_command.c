#include <getopt.h>
#include <string.h>

#include "base/text.h"
#include "cli/message.h"
#include "cli/prediction_output.h"
#include "cli/progress.h"

struct request {
	string_list paths;
	char *const *compiler_options;
	const char *model_path;
	struct selection_rule rule;
	enum prediction_extent extent;
	bool json;
	bool help;
};

static void request_release(struct request *request)
{
	string_list_release(&request->paths);
}

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{"all", no_argument, NULL, 'a'},       {"help", no_argument, NULL, 'h'},
		{"json", no_argument, NULL, 'j'},      {"model", required_argument, NULL, 'm'},
		{"top", required_argument, NULL, 'n'}, {0},
	};
	struct error *err = NULL;
	// With "-", getopt hands over the inputs in their places and stops at "--".
	for (int option; !err && (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
		switch (option) {
		case 1:
			string_list_add(&request->paths, optarg);
			break;
		case 'a':
			request->extent = EXTENT_EVERYTHING;
			break;
		case 'h':
			request->help = true;
			break;
		case 'j':
			request->json = true;
			break;
		case 'm':
			request->model_path = optarg;
			break;
		case 'n':
			err = selection_rule_parse(optarg, &request->rule);
			if (request->extent == EXTENT_SCREEN)
				request->extent = EXTENT_SELECTED;
			break;
		default:
			err = option_error(option, argv);
		}
	}
	if (err)
		return err;
	// As in `hotseat predict -- ./solver`, which reads like the commands that run a program.
	if (request->paths.count == 0)
		string_list_add_all(&request->paths, argv + optind);
	else
		request->compiler_options = argv + optind;
	return request->paths.count > 0 || request->help ? NULL : error_new("no input is named");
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
	struct error *err = gnn_model_load(request->model_path, &model);
	if (err)
		return err;
	AUTO(progress_end) struct progress progress = progress_begin();
	struct predict_inputs inputs = {
		.paths = request->paths.items,
		.compiler_options = request->compiler_options,
		.on_progress = show_progress,
		.context = &progress,
	};
	return predict(&inputs, model, request->rule, out);
}

static int run(int argc, char **argv)
{
	AUTO(request_release) struct request request = {0};
	struct error *err = parse_arguments(argc, argv, &request);
	if (err)
		return message_usage(STATUS_USAGE, &predict_command, err);
	if (request.help)
		return message_help(&predict_command);

	AUTO(prediction_release) struct prediction *prediction = NULL;
	err = make_prediction(&request, &prediction);
	if (err)
		return message_fail(STATUS_FAILED, err);
	if (request.json) {
		prediction_json(prediction, stdout);
	} else {
		AUTO(buffer_release) struct buffer text = {0};
		prediction_text(prediction, request.extent, &text);
		fputs(buffer_text(&text), stdout);
	}
	return message_finish_output();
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
		"  --top N|P%    select and show N functions, or P% of them (default: 10%)\n"
		"  --all         show every function, and everything that had no IR\n"
		"  --model FILE  use a model from `hotseat train` in place of the built-in one\n"
		"  --json        print one JSON document with every function\n"
		"\n"
		"Examples:\n"
		"  hotseat build -- make && hotseat predict ./solver\n"
		"  hotseat predict --top 5 src/*.c -- -Iinclude -DNDEBUG\n"
		"  hotseat predict --json build/compile_commands.json | jq '.functions[0]'\n",
	.run = run,
};
