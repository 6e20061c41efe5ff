#include <sys/stat.h>
#include <unistd.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/corpus_input.h"
#include "cli/label_caveats_output.h"
#include "cli/message.h"
#include "cli/output_path.h"
#include "cli/progress.h"
#include "cli/score_output.h"
#include "cli/tuning.h"
#include "learn/calibrate.h"
#include "predict/model_notes.h"

enum {
	MAX_EPOCHS = 100000,
	MIN_FOLDS = 2,
	MAX_FOLDS = 1000,
};

struct train_options {
	/// NULL when tuning.
	const char *manifest_path;
	struct tuning_request tuning;
	const char *output_path;
	uint64_t seed;
	uint64_t epochs;
	uint64_t networks;
	/// 0 for no cross-validation.
	uint64_t folds;
	bool json;
};

static void train_options_release(struct train_options *options)
{
	string_list_release(&options->tuning.recordings);
}

static void offer_options(struct command_line *line, struct train_options *options)
{
	struct tuning_request *tuning = &options->tuning;
	COMMAND_LINE_OFFER(line, {"-o, --output MODEL",
				  "write the model, for the --model option of other commands",
				  .take = output_path_take, .context = &options->output_path});
	COMMAND_LINE_OFFER(line, {.help = "Tuning"},
			   {"--from RECORDING",
			    "tune on this run, and on any others that are named",
			    .list = &tuning->recordings},
			   {"--model FILE", "start from this model, not the built-in one",
			    .text = &tuning->start_path},
			   {"--program FILE",
			    "the recordings' program, if it has moved or is another build, and for "
			    "label files",
			    .text = &tuning->program, .only_once = true});
	COMMAND_LINE_OFFER(
		line, {.help = "Training on a manifest"},
		{"--folds K",
		 "print scores by K-fold cross-validation, with folds split by group; with -o, "
		 "these also tell the model how sure it may be",
		 .number = &options->folds, .least = MIN_FOLDS, .most = MAX_FOLDS},
		{"--json", "print those scores as one JSON document", .on = &options->json},
		{"--seed N", "start the random numbers from N (default: 1)",
		 .number = &options->seed, .most = UINT64_MAX},
		{"--epochs N", "show each network each program N times (default: 10)",
		 .number = &options->epochs, .least = 1, .most = MAX_EPOCHS},
		{"--networks N", "average N networks (default: 8)", .number = &options->networks,
		 .least = 1, .most = GNN_MAX_NETWORKS});
}

static struct error *check_tuning(const struct command_line *line,
				  const struct train_options *options)
{
	if (!options->output_path)
		return error_new("give -o MODEL, for the tuned model");
	const char *const for_training[] = {"--folds", "--json", "--seed", "--epochs",
					    "--networks"};
	for (size_t i = 0; i < ARRAY_LENGTH(for_training); i++)
		if (command_line_has(line, for_training[i]))
			return error_new("%s applies only to a manifest", for_training[i]);
	VEC_FOREACH(recording, &options->tuning.recordings)
		if (file_is_same(*recording, options->output_path))
			return error_new("-o would replace the recording %s", *recording);
	return NULL;
}

static struct error *settle(const struct command_line *line, struct train_options *options)
{
	if (options->tuning.recordings.count > 0) {
		VEC_FOREACH(recording, &line->operands)
			string_list_add(&options->tuning.recordings, *recording);
		return check_tuning(line, options);
	}
	if (options->tuning.start_path || options->tuning.program)
		return error_new("--model and --program apply only with --from");
	if (line->operands.count != 1)
		return error_new("train takes one manifest, or --from and recordings");
	if (!options->output_path && !options->folds)
		return error_new("give -o MODEL to write a model, --folds K to score one, or both");
	if (options->json && !options->folds)
		return error_new("--json applies only to the scores of --folds");
	options->manifest_path = line->operands.items[0];
	return NULL;
}

/// Finds a mistyped folder before the training, not after it.
static struct error *check_output(const char *path)
{
	struct stat info;
	bool exists = stat(path, &info) == 0;
	AUTO(memory_release) char *folder = path_folder(path);
	struct error *err = NULL;
	if (exists && S_ISDIR(info.st_mode))
		err = error_new("%s is a folder", path);
	else if (exists && access(path, W_OK) != 0)
		err = error_errno("cannot write %s", path);
	else if ((!exists || S_ISREG(info.st_mode)) && access(folder, W_OK) != 0)
		err = error_errno("cannot write to %s", folder);
	return err ? error_hint(err, "choose another path with -o") : NULL;
}

static struct error *check_inputs_kept(const struct train_options *options,
				       const struct manifest *manifest)
{
	const char *output = options->output_path;
	bool replaces = file_is_same(output, options->manifest_path);
	VEC_FOREACH(entry, &manifest->entries)
		replaces |= file_is_same(output, entry->program) ||
			    file_is_same(output, entry->labels) ||
			    (entry->blocks && file_is_same(output, entry->blocks));
	if (!replaces)
		return NULL;
	return error_hint(error_new("%s is the manifest, or a file that it names", output),
			  "choose another path with -o");
}

struct training_display {
	struct progress progress;
	uint64_t epochs_done;
	uint64_t epochs_total;
};

static void show_epoch(void *context, double loss)
{
	struct training_display *display = context;
	display->epochs_done++;
	progress_update(&display->progress, "training: %.0f%%, loss %.2f",
			100.0 * (double)display->epochs_done / (double)display->epochs_total, loss);
}

/// `verb` says what was done with the runs.
static struct error *save_model(const struct gnn_model *model, const char *path, const char *verb,
				size_t run_count)
{
	AUTO(buffer_release) struct buffer file = {0};
	gnn_model_encode(model, &file);
	AUTO(draft_file_release) struct draft_file draft = {0};
	struct error *err = draft_file_open(&draft, path);
	if (err)
		return err;
	fwrite(file.bytes, 1, file.size, draft.stream);
	err = draft_file_commit(&draft);
	if (!err)
		message_note("wrote %s (%s), %s on %zu run%s", path,
			     text_size((double)file.size).text, verb, run_count,
			     text_plural(run_count));
	return err;
}

static struct error *train(const struct train_options *options, struct corpus *corpus)
{
	uint64_t models = options->folds + (options->output_path != NULL);
	struct training_display display = {
		.progress = progress_begin(),
		.epochs_total = models * GNN_ENSEMBLES * options->networks * options->epochs,
	};
	struct gnn_train_options training = {
		.seed = options->seed,
		.epochs = options->epochs,
		.networks = options->networks,
		.on_epoch = show_epoch,
		.context = &display,
	};
	struct model_notes notes = {0};
	if (options->folds) {
		struct error *err = corpus_cross_validate(corpus, options->folds, &training);
		progress_end(&display.progress);
		if (err)
			return err;
		notes.calibration = corpus_calibrate(corpus);
		score_output_corpus(corpus, "cross-validation", options->json);
	}
	if (!options->output_path)
		return NULL;
	AUTO(gnn_model_release) struct gnn_model *model = corpus_train(corpus, &training);
	progress_end(&display.progress);
	if (options->folds)
		model_notes_store(&notes, model);
	return save_model(model, options->output_path, "trained", corpus->programs.count);
}

static struct error *train_on_manifest(const struct train_options *options)
{
	AUTO(corpus_release) struct corpus corpus = {0};
	struct error *err = corpus_input_load(options->manifest_path, SPLIT_TRAIN, &corpus);
	if (!err && options->output_path)
		err = check_inputs_kept(options, &corpus.manifest);
	if (err)
		return err;
	VEC_FOREACH(program, &corpus.programs)
		label_caveats_warn(program->entry->name, program->subject);
	return train(options, &corpus);
}

static struct error *tune(const struct train_options *options)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	struct error *err = tuning_run(&options->tuning, options->output_path, &model);
	if (err)
		return err;
	return save_model(model, options->output_path, "tuned", options->tuning.recordings.count);
}

static int run(char **argv)
{
	AUTO(train_options_release)
	struct train_options options = {
		.seed = 1, .epochs = GNN_DEFAULT_EPOCHS, .networks = GNN_DEFAULT_NETWORKS};
	AUTO(command_line_release) struct command_line line = {.command = &train_command};
	offer_options(&line, &options);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(&line, &options);
	if (err)
		return message_usage(&train_command, err);

	err = options.output_path ? check_output(options.output_path) : NULL;
	if (!err)
		err = options.manifest_path ? train_on_manifest(&options) : tune(&options);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command train_command = {
	.name = "train",
	.summary = "tune the model on your recordings, or fit a new one",
	.usage = "hotseat train [OPTION...] --from RECORDING... -o MODEL\n"
		 "hotseat train [OPTION...] MANIFEST [-o MODEL] [--folds K]\n",
	.description =
		"With --from, tunes a model on your own runs. Each RECORDING is from `hotseat "
		"record` or `hotseat trace`, or is a label file. Its program must be the build "
		"that was measured. The model remembers where their time went, and blends that "
		"into its predictions for those programs and their later versions. Its weights, "
		"and so all other predictions, stay the same.\n"
		"\n"
		"Otherwise trains a model on the programs of a manifest whose split is 'train'. "
		"The manifest is tab-separated, with the columns name, group, language, split, "
		"program and labels. The same inputs and options give the same model.\n",
	.examples = "hotseat train --from solver.record.hot -o ours.model\n"
		    "hotseat train manifest.tsv -o ours.model\n"
		    "hotseat train manifest.tsv --folds 4 --networks 1\n",
	.run = run,
};
