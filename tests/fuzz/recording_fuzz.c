/// Reads a recording, and takes it through a filter, every view and the exports.
#include <assert.h>

#include "formats/folded.h"
#include "mutation.h"
#include "profile/definitions.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "profile/stack_codec.h"
#include "report/flame_graph.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	FRAMES = 5,
	ROUNDS = 3,
};

static void define(struct profile *profile)
{
	profile->kind = KIND_RECORD;
	profile_add_metric(profile, (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_add_metric(profile, (struct metric){"faults", "count", BASIS_SAMPLED});
	struct module_id module = profile_intern_module(profile, (struct module){"app", "ab"});
	profile_intern_function(profile, (struct function){module, "f", "f", "a.c", 1, 0});
	profile_intern_function(profile, (struct function){module, "g", "n::g<a>()", "", 0, 0});
	profile_add_thread(profile, (struct thread){1, 1, "a", "app"});
	profile_add_thread(profile, (struct thread){1, 2, "b", "app"});
	for (uint32_t i = 0; i < FRAMES; i++)
		profile_intern_frame(profile, (struct frame){{i % 2}, "a.c", i, i == 3});
}

static void add_round(struct profile *profile, uint32_t round, weight_list *weights)
{
	struct stack_id stack = round == 1 ? STACK_CUT : STACK_ROOT;
	for (uint32_t i = 0; i < FRAMES; i++) {
		stack = profile_intern_stack(profile, stack, (struct frame_id){i * round % FRAMES});
		VEC_PUSH(weights, (struct weight){{i % 2}, stack, {i == 2}, i + 1, 1000 + i});
	}
}

static const struct buffer *valid_file(void)
{
	static struct chunk_builder file;
	if (file.out.size)
		return &file.out;
	// A chunk each keeps the columns short, and so uncompressed and open to change.
	const struct fact facts[ROUNDS] = {
		{.name = FACT_SYSTEM_NS, .number = 1e9},
		{FACT_OF_FUNCTION, 1, FACT_UNRESOLVED, .number = 1},
		{FACT_OF_MODULE, 0, FACT_SHORTFALL, .text = "why"},
	};
	begin_file(&file);
	AUTO(profile_release) struct profile profile = {0};
	AUTO(stack_encoder_release) struct stack_encoder stacks = {0};
	AUTO(vec_release) weight_list weights = {0};
	struct definitions_written written = {0};
	define(&profile);
	for (uint32_t round = 0; round < ROUNDS; round++) {
		add_round(&profile, round, &weights);
		profile_set_fact(&profile, facts[round]);
		definitions_encode(&profile, &written, &file);
		stack_encoder_drain(&stacks, &profile, &file);
		weights_drain(&weights, &file);
	}
	end_file(&file);
	return &file.out;
}

static void read_into(const struct buffer *file, struct stack_set *stacks)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err =
		profile_reader_adopt(fmemopen(file->bytes, file->size, "rb"), "input", &reader);
	if (err)
		return;
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &stacks->profile,
				      .part = profile_reader_profile(reader)};
	for (weight_list *weights; (weights = profile_reader_next_weights(reader));) {
		profile_merge_weights(&merge, weights);
		stack_set_add(stacks, weights);
	}
	profile_merge_finish(&merge);
}

static void show(const struct stack_set *stacks, FILE *sink)
{
	const struct metric_id metric = {0};
	flame_graph_write(stacks, metric, sink);
	folded_write(&stacks->profile, &stacks->weights, metric, false, sink);

	const struct view_request all = {true, true, true, true, "f", "f", "*", NULL};
	AUTO(views_release) struct views views = {0};
	AUTO(error_release) struct error *err = views_compute(stacks, &all, &views);
	if (err)
		return;
	uint64_t whole = stacks->sums[metric.index].kept.value;
	for (size_t row = 0; row < views.functions.keys.count; row++) {
		const struct usage *usage = usage_at(&views.functions, row, metric);
		assert(usage->self.value <= usage->total.value && usage->total.value <= whole);
	}
	AUTO(buffer_release) struct buffer text = {0};
	report_recording_text(&views, &(struct report_options){.top = 3}, &text);
	assert(!strchr(buffer_text(&text), '\033'));
	report_recording_json(&views, &(struct report_options){0}, sink);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer file = {0};
	buffer_append(&file, valid_file()->bytes, valid_file()->size);
	apply_changes(&file, cursor_over(data, size));
	mend_checksums(&file);

	AUTO(stack_filter_release) struct stack_filter filter = {0};
	AUTO(stack_set_release) struct stack_set stacks = {0};
	read_into(&file, &stacks);
	if (size & 1)
		read_into(valid_file(), &stacks);
	if (size & 2)
		string_list_add(&filter.ignore, "g");
	if (stacks.profile.metrics.count == 0)
		return 0;
	stack_set_settle(&stacks, &filter);
	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	show(&stacks, sink);
	fclose(sink);
	return 0;
}
