#include "base/file.h"
#include "cli/command_line.h"
#include "cli/corpus_input.h"
#include "cli/message.h"
#include "cli/score_output.h"
#include "cli/ticker.h"
#include "learn/recording.h"
#include "predict/model_notes.h"
#include "symbols/elf_file.h"

struct eval_options {
	const char *model_path;
	enum split split;
	bool json;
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

static void offer_options(struct command_line *line, struct eval_options *options)
{
	COMMAND_LINE_OFFER(line,
			   {"--model FILE", "score this model, not the built-in one",
			    .text = &options->model_path},
			   {"--split test|train",
			    "which programs of the manifest to score (default: test)",
			    .choice = &options->split, .choices = SPLIT_NAMES},
			   {"--json", "print one JSON document", .on = &options->json});
}

static struct error *settle(const struct command_line *line, struct eval_options *options)
{
	size_t count = line->operands.count;
	if (count != 1 && count != 2)
		return error_new("eval takes a program and a recording, or a manifest");
	options->input_path = line->operands.items[0];
	options->recording_path = line->operands.items[1];
	if (recording_is_profile(options->input_path))
		return error_new("%s is a recording: name its program before it",
				 options->input_path);
	if (count == 1 && is_binary(options->input_path))
		return error_new("%s is a program: name a recording of it too",
				 options->input_path);
	if (count == 2 && command_line_has(line, "--split"))
		return error_new("--split applies only to a manifest");
	return NULL;
}

static struct error *eval_program(const struct eval_options *options, const struct gnn_model *model)
{
	AUTO(subject_release) struct subject *subject = NULL;
	struct score score;
	struct ticker *ticker = ticker_start("scoring");
	struct error *err = subject_load(options->input_path, options->recording_path, &subject);
	if (!err)
		err = score_subject(subject, model, &score);
	ticker_stop(ticker);
	if (!err)
		score_output_program(&score, options->json);
	return err;
}

static struct error *eval_manifest(const struct eval_options *options,
				   const struct gnn_model *model)
{
	AUTO(corpus_release) struct corpus corpus = {0};
	struct error *err = corpus_input_load(options->input_path, options->split, &corpus);
	if (err)
		return err;
	struct ticker *ticker = ticker_start("scoring");
	err = corpus_score(&corpus, model);
	ticker_stop(ticker);
	if (!err)
		score_output_corpus(&corpus, split_name(options->split), options->json);
	return err;
}

static int run(char **argv)
{
	struct eval_options options = {.split = SPLIT_TEST};
	AUTO(command_line_release) struct command_line line = {.command = &eval_command};
	offer_options(&line, &options);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &options);
	if (err)
		return message_usage(&eval_command, err);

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
	.usage = "hotseat eval [OPTION...] PROGRAM RECORDING\n"
		 "hotseat eval [OPTION...] MANIFEST\n",
	.description =
		"Scores predictions against measurements: how much of the time is in the top "
		"5%, 10%, 10 and 20 functions, and the precision and recall for those with 0.1% "
		"of it. Beside the model stand one without graph edges, size, loop depth, "
		"Wu-Larus and the measurement itself.\n"
		"\n"
		"RECORDING is a profile or a job's folder from `hotseat record` or `hotseat "
		"trace`, or a label file. MANIFEST is as for `hotseat train`.\n",
	.examples = "hotseat record -o run.hot -- ./solver && hotseat eval ./solver run.hot\n"
		    "hotseat eval --model ours.model manifest.tsv\n",
	.run = run,
};
