/// The reader of a model's calibration and remembered runs, and using whatever it accepts.
#include <assert.h>

#include "mutation.h"
#include "predict/confidence.h"
#include "predict/model_notes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool examine(struct cursor appendix)
{
	AUTO(model_notes_release) struct model_notes notes = {0};
	AUTO(error_release) struct error *err = model_notes_decode(appendix, &notes);
	if (err)
		return false;
	struct predicted_function row = {
		.symbol = "kernel", .fingerprint = 7, .share = 1, .selected = true};
	struct prediction prediction = {
		.functions = {&row, 1, 1}, .selected_count = 1, .calibration = notes.calibration};
	experience_recall(&notes.experience, &prediction);
	assert(row.share > 0 && row.share < 1.001);
	confidence_hot_chance(&prediction, 0);
	struct coverage coverage;
	if (confidence_coverage(&prediction, &coverage))
		assert(coverage.figures[COVERAGE_HIGH] <= 1);
	AUTO(string_list_release) string_list unusual = {0};
	confidence_find_unusual(&prediction, &unusual);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	examine(cursor_over(bytes, size));

	AUTO(model_notes_release) struct model_notes notes = {.calibration.run_count = 1};
	VEC_PUSH(&notes.experience.runs, (remembered_run){0});
	VEC_PUSH(&notes.experience.runs.items[0],
		 (struct remembered_function){experience_key("kernel"), 7, 1});
	AUTO(buffer_release) struct buffer changed = {0};
	model_notes_encode(&notes, &changed);
	apply_changes(&changed, cursor_over(bytes, size));
	bool parsed = examine(cursor_over(changed.bytes, changed.size));
	assert(parsed || size >= sizeof(uint32_t));
	return 0;
}
