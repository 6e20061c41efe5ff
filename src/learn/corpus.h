/// The programs of one split of a manifest, loaded, to train on or to score.
#pragma once

#include "gnn/train.h"
#include "learn/manifest.h"
#include "learn/score.h"

struct corpus_program {
	const struct manifest_entry *entry;
	struct subject *subject;
	/// Set by corpus_score() and corpus_cross_validate().
	struct score score;
};

/// A zeroed corpus is empty. Release it even after a failure.
struct corpus {
	struct manifest manifest;
	VEC(struct corpus_program) programs;
};

/// Called before each program is read.
typedef void corpus_listener(void *context, const char *name);

/// Opens no file of the other split. Fails if this split is empty.
MUST_CHECK struct error *corpus_load(const char *manifest_path, enum split split,
				     corpus_listener *on_program, void *context,
				     struct corpus *out);
void corpus_release(struct corpus *corpus);

/// The caller frees the model.
struct gnn_model *corpus_train(const struct corpus *corpus,
			       const struct gnn_train_options *options);

MUST_CHECK struct error *corpus_score(struct corpus *corpus, const struct gnn_model *model);
/// Deals the groups into two or more folds, and scores each with a model trained on the others.
MUST_CHECK struct error *corpus_cross_validate(struct corpus *corpus, unsigned fold_count,
					       const struct gnn_train_options *options);

/// Adds each language once, in order of first appearance.
void corpus_languages(const struct corpus *corpus, string_list *out);
/// The mean score of the programs in a language, or of all if `language` is NULL.
struct score corpus_mean_score(const struct corpus *corpus, const char *language);
