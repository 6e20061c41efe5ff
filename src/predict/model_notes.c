/// The notes are the appendix of a model file. Numbers are little-endian, and `X*` is a varint
/// count followed by that many X.
///
///     notes        u32-version calibration run*
///     calibration  u32-runs, then floats: hot weights, coverage by level, least and most traits
///     run          function*
///     function     u64-key u64-fingerprint float-share
#include "predict/model_notes.h"

#include "predict/features.h"

enum {
	NOTES_VERSION = 1,
	FUNCTION_BYTES = 2 * sizeof(uint64_t) + sizeof(float),
};

/// Bounds every weight and trait of a calibration.
#define MAX_MAGNITUDE 1e9F

/// Fails for NaN too.
static bool read_floats(struct cursor *in, size_t count, float least, float most, float *out)
{
	for (size_t i = 0; i < count; i++)
		if (!cursor_copy(in, sizeof(float), &out[i]) ||
		    !(out[i] >= least && out[i] <= most))
			return false;
	return true;
}

static bool read_calibration(struct cursor *in, struct calibration *out)
{
	if (!cursor_u32(in, &out->run_count) ||
	    !read_floats(in, HOT_TERM_COUNT, -MAX_MAGNITUDE, MAX_MAGNITUDE,
			 out->hot_weights.values))
		return false;
	for (size_t level = 0; level < CALIBRATION_LEVEL_COUNT; level++)
		if (!read_floats(in, COVERAGE_FIGURE_COUNT, 0, 1, out->coverage[level].figures))
			return false;
	return read_floats(in, TRAIT_COUNT, 0, MAX_MAGNITUDE, out->least.values) &&
	       read_floats(in, TRAIT_COUNT, 0, MAX_MAGNITUDE, out->most.values);
}

static bool read_run(struct cursor *in, remembered_run *out)
{
	uint64_t count;
	if (!cursor_varint(in, &count) || count > cursor_left(in) / FUNCTION_BYTES)
		return false;
	for (uint64_t i = 0; i < count; i++) {
		struct remembered_function function;
		if (!cursor_u64(in, &function.key) || !cursor_u64(in, &function.fingerprint) ||
		    !read_floats(in, 1, 0, 1, &function.share))
			return false;
		VEC_PUSH(out, function);
	}
	return true;
}

static bool read_experience(struct cursor *in, struct experience *out)
{
	uint64_t count;
	if (!cursor_varint(in, &count) || count > cursor_left(in))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		VEC_PUSH(&out->runs, (remembered_run){0});
		if (!read_run(in, &VEC_LAST(&out->runs)))
			return false;
	}
	return true;
}

struct error *model_notes_decode(struct cursor appendix, struct model_notes *out)
{
	if (cursor_left(&appendix) == 0)
		return NULL;
	uint32_t version;
	bool has_version = cursor_u32(&appendix, &version);
	if (has_version && version != NOTES_VERSION)
		return error_hint(error_new("the model's calibration has format %u, and this "
					    "hotseat reads %d",
					    version, NOTES_VERSION),
				  "train the model again with this hotseat");
	if (!has_version || !read_calibration(&appendix, &out->calibration))
		return error_hint(error_new("the model's calibration is damaged"),
				  "train it again");
	if (!read_experience(&appendix, &out->experience) || cursor_left(&appendix) > 0)
		return error_hint(error_new("the runs that the model was tuned on are damaged"),
				  "tune it again");
	return NULL;
}

void model_notes_encode(const struct model_notes *notes, struct buffer *out)
{
	buffer_u32(out, NOTES_VERSION);
	const struct calibration *calibration = &notes->calibration;
	buffer_u32(out, calibration->run_count);
	buffer_append(out, &calibration->hot_weights, sizeof(calibration->hot_weights));
	buffer_append(out, calibration->coverage, sizeof(calibration->coverage));
	buffer_append(out, &calibration->least, sizeof(calibration->least));
	buffer_append(out, &calibration->most, sizeof(calibration->most));

	buffer_varint(out, notes->experience.runs.count);
	VEC_FOREACH(run, &notes->experience.runs) {
		buffer_varint(out, run->count);
		VEC_FOREACH(function, run) {
			buffer_u64(out, function->key);
			buffer_u64(out, function->fingerprint);
			buffer_append(out, &function->share, sizeof(function->share));
		}
	}
}

void model_notes_store(const struct model_notes *notes, struct gnn_model *model)
{
	AUTO(buffer_release) struct buffer appendix = {0};
	model_notes_encode(notes, &appendix);
	gnn_model_set_appendix(model, cursor_over(appendix.bytes, appendix.size));
}

void model_notes_release(struct model_notes *notes)
{
	experience_release(&notes->experience);
}

struct error *model_open(const char *path, struct gnn_model **out)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	struct error *err = gnn_model_load(path, &model);
	if (err)
		return err;
	AUTO(model_notes_release) struct model_notes notes = {0};
	err = gnn_model_check_schema(model, features_schema());
	if (!err)
		err = model_notes_decode(gnn_model_appendix(model), &notes);
	if (err)
		return path ? error_wrap(err, "%s", path) : err;
	*out = TAKE(model);
	return NULL;
}
