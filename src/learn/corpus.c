#include "learn/corpus.h"

#include <string.h>

struct error *corpus_load(const char *manifest_path, enum split split, corpus_listener *on_program,
			  void *context, struct corpus *out)
{
	struct error *err = manifest_read(manifest_path, &out->manifest);
	if (err)
		return err;
	VEC_FOREACH(entry, &out->manifest.entries) {
		if (entry->split != split)
			continue;
		on_program(context, entry->name);
		struct corpus_program program = {.entry = entry};
		err = subject_load(entry->program, entry->labels, &program.subject);
		if (err)
			return error_wrap(err, "%s", entry->name);
		VEC_PUSH(&out->programs, program);
		if (entry->blocks)
			err = block_counts_load(entry->blocks, program.subject->program,
						&program.subject->counts);
		if (err)
			return error_wrap(err, "%s", entry->name);
	}
	if (out->programs.count == 0)
		return error_hint(error_new("manifest %s has no program in the split '%s'",
					    manifest_path, split_name(split)),
				  "add one, or change the column 'split'");
	return NULL;
}

void corpus_release(struct corpus *corpus)
{
	VEC_FOREACH(program, &corpus->programs)
		subject_free(program->subject);
	vec_release(&corpus->programs);
	manifest_release(&corpus->manifest);
}

/// Trains on all the programs but those of the fold `left_out`. `folds` may be NULL.
static struct gnn_model *train_without(const struct corpus *corpus, const unsigned *folds,
				       unsigned left_out, const struct gnn_train_options *options)
{
	AUTO(vec_release) VEC(struct gnn_example) examples = {0};
	const char *last_path = "";
	for (size_t i = 0; i < corpus->programs.count; i++) {
		const struct corpus_program *program = &corpus->programs.items[i];
		if (folds && folds[i] == left_out)
			continue;
		struct gnn_example example = subject_example(program->subject);
		if (examples.count > 0 && strcmp(program->entry->program, last_path) == 0)
			example.graph = VEC_LAST(&examples).graph;
		last_path = program->entry->program;
		VEC_PUSH(&examples, example);
	}
	struct gnn_model *model = gnn_train(examples.items, examples.count, options);
	VEC_FOREACH(example, &examples)
		gnn_example_release(example);
	return model;
}

struct gnn_model *corpus_train(const struct corpus *corpus, const struct gnn_train_options *options)
{
	return train_without(corpus, NULL, 0, options);
}

struct error *corpus_score(struct corpus *corpus, const struct gnn_model *model)
{
	VEC_FOREACH(program, &corpus->programs) {
		struct error *err = score_subject(program->subject, model, &program->score);
		if (err)
			return err;
	}
	return NULL;
}

/// Sets each program's fold, and returns the number of groups. The groups are dealt out language
/// by language, so that each fold gets its part of each.
static size_t deal_folds(const struct corpus *corpus, unsigned fold_count, unsigned *folds)
{
	AUTO(string_list_release) string_list languages = {0};
	corpus_languages(corpus, &languages);
	AUTO(string_table_release) struct string_table groups = {0};
	VEC_FOREACH(language, &languages)
		for (size_t i = 0; i < corpus->programs.count; i++) {
			const struct manifest_entry *entry = corpus->programs.items[i].entry;
			if (strcmp(entry->language, *language) == 0)
				folds[i] = string_table_intern(&groups, entry->group) % fold_count;
		}
	return groups.strings.count;
}

struct error *corpus_cross_validate(struct corpus *corpus, unsigned fold_count,
				    const struct gnn_train_options *options)
{
	AUTO(memory_release) unsigned *folds = memory_new(corpus->programs.count, sizeof(*folds));
	size_t group_count = deal_folds(corpus, fold_count, folds);
	if (group_count < fold_count)
		return error_hint(error_new("%u folds need as many groups to train on, "
					    "and the manifest has %zu",
					    fold_count, group_count),
				  "ask for fewer folds, or add programs");

	for (unsigned fold = 0; fold < fold_count; fold++) {
		AUTO(gnn_model_release)
		struct gnn_model *model = train_without(corpus, folds, fold, options);
		for (size_t i = 0; i < corpus->programs.count; i++) {
			struct corpus_program *program = &corpus->programs.items[i];
			if (folds[i] != fold)
				continue;
			struct error *err = score_subject(program->subject, model, &program->score);
			if (err)
				return err;
		}
	}
	return NULL;
}

void corpus_languages(const struct corpus *corpus, string_list *out)
{
	VEC_FOREACH(program, &corpus->programs)
		if (!string_list_contains(out, program->entry->language))
			string_list_add(out, program->entry->language);
}

struct score corpus_mean_score(const struct corpus *corpus, const char *language)
{
	AUTO(vec_release) VEC(struct score) scores = {0};
	VEC_FOREACH(program, &corpus->programs)
		if (!language || strcmp(program->entry->language, language) == 0)
			VEC_PUSH(&scores, program->score);
	return score_mean(scores.items, scores.count);
}
