/// Reads a count, and takes it through every view, the exports and a comparison.
#include <assert.h>

#include "analysis/cost_stacks.h"
#include "analysis/cost_views.h"
#include "formats/callgrind.h"
#include "mutation.h"
#include "profile/cost_codec.h"
#include "profile/definitions.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "report/diff.h"
#include "sched/miss_overlap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	SITES = 6,
	FUNCTIONS = 3,
};

static void define(struct profile *profile)
{
	profile->kind = KIND_COUNT;
	profile_add_metric(profile, (struct metric){METRIC_INSTRUCTIONS, UNIT_COUNT, BASIS_EXACT});
	profile_add_metric(profile, (struct metric){"misses", UNIT_COUNT, BASIS_EXACT});
	struct module_id module = profile_intern_module(profile, (struct module){"app", "ab"});
	const char *const names[FUNCTIONS] = {"f", "g", "h"};
	for (size_t i = 0; i < FUNCTIONS; i++)
		profile_intern_function(profile,
					(struct function){module, names[i], names[i], "a.c", 1, 0});
	profile_add_thread(profile, (struct thread){1, 1, "a", "app"});
	profile_add_thread(profile, (struct thread){2, 2, "b", "app"});
	for (uint32_t i = 0; i < SITES; i++) {
		struct frame_id frame = profile_intern_frame(
			profile, (struct frame){{i % FUNCTIONS}, "a.c", i, false});
		VEC_PUSH(&profile->sites, (struct code_site){i, frame, 2, {0xff, 0xd0}});
	}
}

static const struct buffer *valid_file(void)
{
	static struct chunk_builder file;
	if (file.out.size)
		return &file.out;
	begin_file(&file);
	AUTO(profile_release) struct profile profile = {0};
	define(&profile);
	definitions_encode(&profile, &(struct definitions_written){0}, &file);
	sites_encode(&profile, &(size_t){0}, &file);
	for (uint32_t i = 0; i < SITES; i++) {
		struct site_id next = {(i + 1) % SITES};
		const struct cost costs[] = {
			{{i % 2}, {i}, NO_SITE, {0}, 10 + i},
			{{i % 2}, {i}, NO_SITE, {1}, 1},
			{{i % 2}, {i}, next, COST_CALLS, 1},
			{{i % 2}, {i}, next, {0}, 30 - i},
		};
		costs_encode(costs, ARRAY_LENGTH(costs), &file);
	}
	end_file(&file);
	return &file.out;
}

struct input {
	struct stack_set stacks;
	struct cost_set costs;
};

static void input_release(struct input *input)
{
	stack_set_release(&input->stacks);
	cost_set_release(&input->costs);
}

static void read_into(const struct buffer *file, struct input *input)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err =
		profile_reader_adopt(fmemopen(file->bytes, file->size, "rb"), "input", &reader);
	if (err)
		return;
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &input->stacks.profile,
				      .part = profile_reader_profile(reader)};
	for (struct profile_records records; profile_reader_next_records(reader, &records);) {
		if (!records.costs)
			continue;
		profile_merge_costs(&merge, records.costs);
		cost_set_add(&input->costs, merge.whole, records.costs);
	}
	profile_merge_finish(&merge);
}

static void show(struct input *input, FILE *sink)
{
	static const struct stack_filter keep_all = {0};
	AUTO(vec_release) cost_list costs = cost_set_list(&input->costs);
	callgrind_write(&input->stacks.profile, &costs, sink);
	stack_set_add_estimated_paths(&input->stacks, &input->costs.functions);
	stack_set_settle(&input->stacks, &keep_all);

	const struct view_request all = {true, true, true, true, "f", "f", "*", "*"};
	AUTO(views_release) struct views views = {0};
	AUTO(error_release)
	struct error *err = views_compute_costs(&input->stacks, &input->costs, &all, &views);
	if (err)
		return;
	uint64_t whole = input->stacks.sums[0].recorded.value;
	uint64_t own = 0;
	for (size_t row = 0; row < views.functions.keys.count; row++) {
		const struct usage *usage = usage_at(&views.functions, row, (struct metric_id){0});
		assert(usage->self.value <= usage->total.value && usage->total.value <= whole);
		own += usage->self.value;
	}
	assert(own == whole);
	AUTO(buffer_release) struct buffer text = {0};
	report_count_text(&views, &(struct report_options){.top = 3}, &text);
	assert(!strchr(buffer_text(&text), '\033'));
	report_count_json(&views, &(struct report_options){0}, sink);
}

static void compare(const struct input *new, FILE *sink)
{
	AUTO(input_release) struct input old = {0};
	read_into(valid_file(), &old);
	const struct profile_sums sums[SIDE_COUNT] = {
		{&old.stacks.profile, &old.stacks.weights, NULL, &old.costs},
		{&new->stacks.profile, &new->stacks.weights, NULL, &new->costs},
	};
	AUTO(comparison_release) struct comparison comparison = {0};
	AUTO(error_release) struct error *err = comparison_compute(sums, NULL, &comparison);
	if (err)
		return;
	AUTO(buffer_release) struct buffer text = {0};
	diff_text(&comparison, &(struct report_options){0}, &text);
	assert(!strchr(buffer_text(&text), '\033'));
	// Only samples need settled stacks, and a count has none.
	const struct stack_set *const stacks[SIDE_COUNT] = {&old.stacks, &old.stacks};
	diff_json(&comparison, stacks, &(struct diff_gate){0}, sink);
}

static void follow_instructions(const struct input *input)
{
	AUTO(overlap_finder_release)
	struct overlap_finder finder = {.profile = &input->stacks.profile, .costs = &input->costs};
	for (struct site_id site = {0}; site.index < finder.profile->sites.count; site.index++)
		overlap_find(&finder, site);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer file = {0};
	buffer_append(&file, valid_file()->bytes, valid_file()->size);
	apply_changes(&file, cursor_over(data, size));
	mend_checksums(&file);

	AUTO(input_release) struct input input = {.costs.by_thread = true};
	read_into(&file, &input);
	if (size & 1)
		read_into(valid_file(), &input);
	if (input.stacks.profile.metrics.count == 0 || !profile_is_count(&input.stacks.profile))
		return 0;
	cost_set_settle(&input.costs, &input.stacks.profile);
	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	follow_instructions(&input);
	compare(&input, sink);
	show(&input, sink);
	fclose(sink);
	return 0;
}
