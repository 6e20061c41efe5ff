#include "learn/tune.h"

#include <math.h>

#include "predict/model_notes.h"

static remembered_run remember(const struct subject *subject)
{
	remembered_run run = {0};
	VEC_RESERVE(&run, subject_row_count(subject));
	AUTO(index_map_release) struct index_map by_key = {0};
	for (size_t row = 0; row < subject_row_count(subject); row++) {
		const struct predicted_function *function =
			&subject->program->rows->functions.items[row];
		uint64_t key = experience_key(function->symbol);
		if (index_map_get(&by_key, key) == NO_INDEX) {
			index_map_put(&by_key, key, run.count);
			VEC_PUSH(&run, (struct remembered_function){.key = key});
		}
		struct remembered_function *remembered = &run.items[index_map_get(&by_key, key)];
		double share = subject->measured[row].time / subject->total_time;
		remembered->share = (float)fmin(remembered->share + share, 1);
		remembered->fingerprint += function->fingerprint;
	}
	return run;
}

struct error *tune_model(struct gnn_model *model, struct subject *const *subjects, size_t count)
{
	AUTO(model_notes_release) struct model_notes notes = {0};
	struct error *err = model_notes_decode(gnn_model_appendix(model), &notes);
	if (err)
		return err;
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&notes.experience.runs, remember(subjects[i]));
	model_notes_store(&notes, model);
	return NULL;
}
