#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"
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

static const char HELP[] =
	"Usage: hotseat train --from RECORDING... -o MODEL [--model FILE] [--program FILE]\n"
	"       hotseat train MANIFEST [-o MODEL] [--folds K] [OPTION...]\n"
	"\n"
	"With --from, tunes a model on your own runs. Each RECORDING is from `hotseat record` or\n"
	"`hotseat trace`, or is a label file. Its program must be the build that was measured.\n"
	"The model remembers where their time went, and blends that into its predictions for those\n"
	"programs and their later versions. Its weights, and so all other predictions, stay the same.\n"
	"\n"
	"Otherwise trains a model on the programs of a manifest whose split is 'train'. The manifest is\n"
	"tab-separated, with the columns name, group, language, split, program and labels.\n"
	"The same inputs and options give the same model.\n"
	"\n"
	"Options:\n"
	"  -o, --output MODEL   write the model, for the --model option of other commands\n"
	"  --model FILE         with --from: start from this model, not the built-in one\n"
	"  --program FILE       with --from: the recordings' program, if it has moved or is another\n"
	"                       build, and for label files\n"
	"  --folds K            print scores by K-fold cross-validation, with folds split by group;\n"
	"                       with -o, these also tell the model how sure it may be\n"
	"  --json               print those scores as one JSON document\n"
	"  --seed N             start the random numbers from N (default: 1)\n"
	"  --epochs N           show each network each program N times (default: 10)\n"
	"  --networks N         average N networks (default: 8)\n"
	"\n"
	"Examples:\n"
	"  hotseat train --from solver.record.hot -o ours.model\n"
	"  hotseat train manifest.tsv -o ours.model\n"
	"  hotseat train manifest.tsv --folds 4 --networks 1\n";

struct train_options {
	/// NULL when tuning.
	const char *manifest_path;
	struct tuning_request tuning;
	const char *output_path;
	uint64_t seed;
	bool has_seed;
	/// These two are 0 for their defaults.
	uint64_t epochs;
	uint64_t networks;
	/// 0 for no cross-validation.
	uint64_t folds;
	bool json;
	bool help;
};

static void train_options_release(struct train_options *options)
{
	string_list_release(&options->tuning.recordings);
}

static struct error *parse_number(const char *option, uint64_t least, uint64_t most, uint64_t *out)
{
	if (text_parse_count(optarg, most, out) && *out >= least)
		return NULL;
	return error_new("%s takes a whole number from %s to %s, not '%s'", option,
			 text_count(least).text, text_count(most).text, optarg);
}

static struct error *parse_option(int option, char **argv, struct train_options *options)
{
	switch (option) {
	case 'o':
		options->output_path = optarg;
		return NULL;
	case 'f':
		string_list_add(&options->tuning.recordings, optarg);
		return NULL;
	case 'm':
		options->tuning.start_path = optarg;
		return NULL;
	case 'p':
		options->tuning.program = optarg;
		return NULL;
	case 's':
		options->has_seed = true;
		return parse_number("--seed", 0, UINT64_MAX, &options->seed);
	case 'e':
		return parse_number("--epochs", 1, MAX_EPOCHS, &options->epochs);
	case 'n':
		return parse_number("--networks", 1, GNN_MAX_NETWORKS, &options->networks);
	case 'k':
		return parse_number("--folds", MIN_FOLDS, MAX_FOLDS, &options->folds);
	case 'j':
		options->json = true;
		return NULL;
	case 'h':
		options->help = true;
		return NULL;
	default:
		return option_error(option, argv);
	}
}

static struct error *check_tuning(const struct train_options *options)
{
	if (!options->output_path)
		return error_new("give -o MODEL, for the tuned model");
	if (options->folds || options->epochs || options->networks || options->has_seed ||
	    options->json)
		return error_new(
			"--folds, --epochs, --networks, --seed and --json apply only to a manifest");
	VEC_FOREACH(recording, &options->tuning.recordings)
		if (file_is_same(*recording, options->output_path))
			return error_new("-o would replace the recording %s", *recording);
	return NULL;
}

static struct error *parse_options(int argc, char **argv, struct train_options *options)
{
	static const struct option known[] = {
		{"output", required_argument, NULL, 'o'},
		{"from", required_argument, NULL, 'f'},
		{"model", required_argument, NULL, 'm'},
		{"program", required_argument, NULL, 'p'},
		{"seed", required_argument, NULL, 's'},
		{"epochs", required_argument, NULL, 'e'},
		{"networks", required_argument, NULL, 'n'},
		{"folds", required_argument, NULL, 'k'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	for (int option; (option = getopt_long(argc, argv, ":ho:", known, NULL)) != -1;) {
		struct error *err = parse_option(option, argv, options);
		if (err || options->help)
			return err;
	}
	if (options->tuning.recordings.count > 0) {
		string_list_add_all(&options->tuning.recordings, argv + optind);
		return check_tuning(options);
	}
	if (options->tuning.start_path || options->tuning.program)
		return error_new("--model and --program apply only with --from");
	if (argc - optind != 1)
		return error_new("expected one manifest, or --from and recordings");
	if (!options->output_path && !options->folds)
		return error_new("give -o MODEL to write a model, --folds K to score one, or both");
	if (options->json && !options->folds)
		return error_new("--json applies only to the scores of --folds");
	options->manifest_path = argv[optind];
	options->epochs = options->epochs ?: GNN_DEFAULT_EPOCHS;
	options->networks = options->networks ?: GNN_DEFAULT_NETWORKS;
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
	struct error *err = corpus_load_with_progress(options->manifest_path, SPLIT_TRAIN, &corpus);
	if (!err && options->output_path)
		err = check_inputs_kept(options, &corpus.manifest);
	if (err)
		return err;
	VEC_FOREACH(program, &corpus.programs)
		warn_of_weak_labels(program->entry->name, program->subject);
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

static int run(int argc, char **argv)
{
	AUTO(train_options_release) struct train_options options = {.seed = 1};
	struct error *err = parse_options(argc, argv, &options);
	if (err)
		return message_usage(STATUS_USAGE, &train_command, err);
	if (options.help)
		return message_help(&train_command);

	err = options.output_path ? check_output(options.output_path) : NULL;
	if (!err)
		err = options.manifest_path ? train_on_manifest(&options) : tune(&options);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command train_command = {
	.name = "train",
	.summary = "tune the model on your recordings, or fit a new one",
	.help = HELP,
	.run = run,
};
