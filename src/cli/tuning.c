#include "cli/tuning.h"

#include "base/file.h"
#include "cli/label_caveats_output.h"
#include "cli/message.h"
#include "cli/output_path.h"
#include "learn/provenance.h"
#include "learn/score.h"
#include "learn/tune.h"
#include "predict/model_notes.h"

typedef VEC(struct subject *) subject_list;

static void subject_list_release(subject_list *subjects)
{
	VEC_FOREACH(subject, subjects)
		subject_free(*subject);
	vec_release(subjects);
}

static struct error *add_recording(const char *recording, const char *program,
				   const struct gnn_model *model, subject_list *subjects)
{
	struct subject *subject;
	struct error *err = provenance_load(recording, program, &subject);
	if (err)
		return err;
	VEC_PUSH(subjects, subject);
	struct score score;
	err = score_subject(subject, model, &score);
	if (err)
		return err;
	message_note("%s: a run of %s; before tuning, the top 10%% cover %.0f%% of it", recording,
		     path_base_name(subject->program->rows->functions.items[0].module),
		     100 * score.coverage[RANKING_MODEL][CUT_10_PERCENT]);
	label_caveats_warn(recording, subject);
	return NULL;
}

static struct error *check_not_replaced(const struct subject *subject, const char *output_path)
{
	const struct prediction *rows = subject->program->rows;
	struct error *err = NULL;
	for (size_t row = 0; !err && row < rows->functions.count; row++)
		err = output_path_spare_program(output_path, rows->functions.items[row].module);
	return err;
}

struct error *tuning_run(const struct tuning_request *request, const char *output_path,
			 struct gnn_model **out)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	struct error *err = model_open(request->start_path, &model);
	AUTO(subject_list_release) subject_list subjects = {0};
	for (size_t i = 0; !err && i < request->recordings.count; i++)
		err = add_recording(request->recordings.items[i], request->program, model,
				    &subjects);
	for (size_t i = 0; !err && i < subjects.count; i++)
		err = check_not_replaced(subjects.items[i], output_path);
	if (!err)
		err = tune_model(model, subjects.items, subjects.count);
	if (!err)
		*out = TAKE(model);
	return err;
}
