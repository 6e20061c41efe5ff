#include <getopt.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/score_output.h"
#include "learn/calibrate.h"
#include "predict/model_notes.h"

enum {
	MAX_EPOCHS = 100000,
	MIN_FOLDS = 2,
	MAX_FOLDS = 1000,
};

static const char HELP[] =
	"Usage: hotseat train MANIFEST [-o MODEL] [--folds K] [OPTION...]\n"
	"\n"
	"Trains a model on the programs of a manifest whose split is 'train'. The manifest is\n"
	"tab-separated, with the columns name, group, language, split, program and labels.\n"
	"The same inputs and options give the same model.\n"
	"\n"
	"Options:\n"
	"  -o, --output MODEL   write the model, for the --model option of other commands\n"
	"  --folds K            print scores by K-fold cross-validation, with folds split by group;\n"
	"                       with -o, these also tell the model how sure it may be\n"
	"  --json               print those scores as one JSON document\n"
	"  --seed N             start the random numbers from N (default: 1)\n"
	"  --epochs N           show each network each program N times (default: 12)\n"
	"  --networks N         average N networks (default: 6)\n"
	"\n"
	"Examples:\n"
	"  hotseat train manifest.tsv -o ours.model\n"
	"  hotseat train manifest.tsv --folds 4 --networks 1\n";

struct train_options {
	const char *manifest_path;
	const char *output_path;
	uint64_t seed;
	uint64_t epochs;
	uint64_t networks;
	/// 0 for no cross-validation.
	uint64_t folds;
	bool json;
	bool help;
};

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
	case 's':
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

static struct error *parse_options(int argc, char **argv, struct train_options *options)
{
	static const struct option known[] = {
		{"output", required_argument, NULL, 'o'},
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
	if (argc - optind != 1)
		return error_new("expected one manifest");
	if (!options->output_path && !options->folds)
		return error_new("give -o MODEL to write a model, --folds K to score one, or both");
	if (options->json && !options->folds)
		return error_new("--json applies only to the scores of --folds");
	options->manifest_path = argv[optind];
	return NULL;
}

/// Finds a mistyped folder before the training, not after it.
static struct error *check_output(const char *path)
{
	AUTO(memory_release) char *folder = path_folder(path);
	if (access(folder, W_OK) == 0)
		return NULL;
	return error_hint(error_errno("cannot write to %s", folder), "choose another path with -o");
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

static struct error *save_model(const struct gnn_model *model, const char *path,
				size_t program_count)
{
	AUTO(buffer_release) struct buffer file = {0};
	gnn_model_encode(model, &file);
	struct error *err = file_replace(path, file.bytes, file.size);
	if (!err)
		message_note("wrote %s (%s), trained on %zu program%s", path,
			     text_size((double)file.size).text, program_count,
			     text_plural(program_count));
	return err;
}

static void warn_of_weak_labels(const struct corpus *corpus)
{
	const double worth_a_warning = 0.01;
	VEC_FOREACH(program, &corpus->programs) {
		double share = program->subject->unmatched_time / program->subject->total_time;
		if (share >= worth_a_warning)
			message_warn(error_new("%s: %.0f%% of the time is under names that the "
					       "program does not have, and is left out",
					       program->entry->name, 100 * share));
		size_t stale = program->subject->counts.stale_count;
		if (stale > 0)
			message_warn(error_new("%s: the block counts of %zu function%s are for "
					       "other IR, and are left out",
					       program->entry->name, stale, text_plural(stale)));
		if (program->subject->caveats.has_gaps)
			message_warn(
				error_new("%s: the trace is cut short or lacks some calls' times",
					  program->entry->name));
	}
}

static struct error *train(const struct train_options *options, struct corpus *corpus)
{
	uint64_t models = options->folds + (options->output_path != NULL);
	struct training_display display = {
		.progress = progress_begin(),
		.epochs_total = models * options->networks * options->epochs,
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
	return save_model(model, options->output_path, corpus->programs.count);
}

static int run(int argc, char **argv)
{
	struct train_options options = {
		.seed = 1,
		.epochs = GNN_DEFAULT_EPOCHS,
		.networks = GNN_DEFAULT_NETWORKS,
	};
	struct error *err = parse_options(argc, argv, &options);
	if (err)
		return message_usage(STATUS_USAGE, &train_command, err);
	if (options.help)
		return message_help(&train_command);

	AUTO(corpus_release) struct corpus corpus = {0};
	err = options.output_path ? check_output(options.output_path) : NULL;
	if (!err)
		err = corpus_load_with_progress(options.manifest_path, SPLIT_TRAIN, &corpus);
	if (err)
		return message_fail(STATUS_FAILED, err);
	warn_of_weak_labels(&corpus);
	err = train(&options, &corpus);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}

const struct command train_command = {
	.name = "train",
	.summary = "fit a model to measured programs",
	.help = HELP,
	.run = run,
};
