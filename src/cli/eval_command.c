#include <getopt.h>

#include "base/file.h"
#include "cli/message.h"
#include "cli/score_output.h"
#include "learn/recording.h"
#include "predict/model_notes.h"
#include "symbols/elf_file.h"

static const char HELP[] =
	"Usage: hotseat eval PROGRAM RECORDING [--model FILE] [--json]\n"
	"       hotseat eval MANIFEST [--split test|train] [--model FILE] [--json]\n"
	"\n"
	"Scores predictions against measurements: how much of the time is in the top 5%, 10%,\n"
	"10 and 20 functions, and the precision and recall for those with 0.1% of it. Beside the\n"
	"model stand one without graph edges, size, loop depth, Wu-Larus and the measurement itself.\n"
	"RECORDING is a profile or a job's directory from `hotseat record` or `hotseat trace`, or a\n"
	"label file. MANIFEST is as for `hotseat train`.\n"
	"\n"
	"Options:\n"
	"  --model FILE   score this model, not the built-in one\n"
	"  --split NAME   which programs of the manifest to score (default: test)\n"
	"  --json         print one JSON document\n"
	"\n"
	"Examples:\n"
	"  hotseat record -o run.hot -- ./solver && hotseat eval ./solver run.hot\n"
	"  hotseat eval manifest.tsv --model ours.model\n";

struct eval_options {
	const char *model_path;
	/// NULL if not given.
	const char *split_name;
	enum split split;
	bool json;
	bool help;
	/// A manifest and NULL, or a program and its recording.
	const char *input_path;
	const char *recording_path;
};

static bool is_binary(const char *path)
{
	if (!path_is_regular_file(path))
		return false;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	return file != NULL;
}

static struct error *parse_options(int argc, char **argv, struct eval_options *options)
{
	static const struct option known[] = {
		{"model", required_argument, NULL, 'm'},
		{"split", required_argument, NULL, 's'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		switch (option) {
		case 'm':
			options->model_path = optarg;
			break;
		case 's':
			options->split_name = optarg;
			break;
		case 'j':
			options->json = true;
			break;
		case 'h':
			options->help = true;
			return NULL;
		default:
			return option_error(option, argv);
		}
	}
	int count = argc - optind;
	if (count != 1 && count != 2)
		return error_new("expected a program and a recording, or a manifest");
	options->input_path = argv[optind];
	options->recording_path = argv[optind + 1];
	if (recording_is_profile(options->input_path))
		return error_new("%s is a recording: name its program before it",
				 options->input_path);
	if (count == 1 && is_binary(options->input_path))
		return error_new("%s is a program: name a recording of it too",
				 options->input_path);
	if (count == 2 && options->split_name)
		return error_new("--split applies only to a manifest");
	return options->split_name ? split_parse(options->split_name, &options->split) : NULL;
}

static struct error *eval_program(const struct eval_options *options, const struct gnn_model *model)
{
	AUTO(subject_release) struct subject *subject = NULL;
	struct error *err = subject_load(options->input_path, options->recording_path, &subject);
	if (err)
		return err;
	struct score score;
	err = score_subject(subject, model, &score);
	if (!err)
		score_output_program(&score, options->json);
	return err;
}

static struct error *eval_manifest(const struct eval_options *options,
				   const struct gnn_model *model)
{
	AUTO(corpus_release) struct corpus corpus = {0};
	struct error *err = corpus_load_with_progress(options->input_path, options->split, &corpus);
	if (!err)
		err = corpus_score(&corpus, model);
	if (!err)
		score_output_corpus(&corpus, split_name(options->split), options->json);
	return err;
}

static int run(int argc, char **argv)
{
	struct eval_options options = {.split = SPLIT_TEST};
	struct error *err = parse_options(argc, argv, &options);
	if (err)
		return message_usage(STATUS_USAGE, &eval_command, err);
	if (options.help)
		return message_help(&eval_command);

	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	err = model_open(options.model_path, &model);
	if (!err)
		err = options.recording_path ? eval_program(&options, model)
					     : eval_manifest(&options, model);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command eval_command = {
	.name = "eval",
	.summary = "score a prediction against a measurement",
	.help = HELP,
	.run = run,
};
